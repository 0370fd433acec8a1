SELECT training, run, round(wall_seconds / 3600, 3) AS wall_hours, round(useful_seconds / 3600, 3) AS useful_hours, round(t.effective, 3) AS effective
FROM training_time AS t
WHERE {run:String} IN ('', run)
ORDER BY run
