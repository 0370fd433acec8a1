SELECT attempt, nodes, settings, environment
FROM train_attempts
WHERE training = ?
