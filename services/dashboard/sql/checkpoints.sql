SELECT attempt, step, bytes, seconds
FROM checkpoints
WHERE training = {training}
ORDER BY attempt, step
