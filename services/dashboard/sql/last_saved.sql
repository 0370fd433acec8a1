SELECT run
FROM checkpoints
ORDER BY time DESC
LIMIT 1
