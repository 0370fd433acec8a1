SELECT step, argMax(v.loss, attempt) AS loss
FROM validation_losses AS v
WHERE training = {training:String}
GROUP BY step
ORDER BY step
