SELECT step, loss
FROM train_steps
WHERE run = ?
ORDER BY attempt DESC, step DESC
LIMIT 1
