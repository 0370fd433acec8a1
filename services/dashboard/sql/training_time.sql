SELECT training, run, wall_seconds, useful_seconds, effective
FROM training_time
ORDER BY run
