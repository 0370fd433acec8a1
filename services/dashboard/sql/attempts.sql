SELECT attempt, run, job, state, nodes, submitted, from_step, saved_step
FROM train_attempts
WHERE training = {training:String}
ORDER BY attempt
