SELECT attempt, step, bytes, seconds
FROM checkpoints
WHERE training = {training:String}
ORDER BY attempt, step
