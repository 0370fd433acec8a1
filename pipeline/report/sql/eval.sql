SELECT task, shots, metric, model, step, round(e.value, 4) AS value, round(e.stderr, 4) AS stderr, round(e.chance, 4) AS chance
FROM eval_results AS e
WHERE run = {run:String}
ORDER BY task, shots, metric, step, model
