-- Up to some 2,000 stretches of a training's steps, each of at least five.
WITH (SELECT greatest(5, intDiv(max(step), 2000)) FROM step_log WHERE training = {training:String}) AS width
SELECT
    attempt, min(step) AS first, max(step) AS last, toInt64(count()) AS steps,
    medianExact(seconds) AS total, medianExact(data_wait_seconds) AS data_wait, medianExact(forward_seconds) AS forward,
    medianExact(slowest_seconds - forward_seconds) AS straggling, toString(anyHeavy(slowest_node)) AS node
FROM train_steps
WHERE training = {training:String}
GROUP BY attempt, intDiv(step - 1, width) AS stretch
ORDER BY attempt, stretch
