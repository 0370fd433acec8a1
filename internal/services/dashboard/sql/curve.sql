-- Up to some 500 points, and one more for each attempt.
WITH
    (SELECT intDiv(max(step), 501) + 1 FROM step_log WHERE training = {training}) AS width,
    (
        SELECT max(JSONExtractInt(settings, 'training', 'seq_len') * JSONExtractInt(settings, 'training', 'global_batch'))
        FROM train_attempts WHERE training = {training}
    ) AS tokens
SELECT
    attempt, max(s.step) AS step, avgOrNullIf(s.loss, isFinite(s.loss)) AS loss, maxOrNullIf(s.loss, isFinite(s.loss)) AS highest_loss,
    avg(s.seconds) AS seconds, avg(s.data_wait_seconds) AS data_wait_seconds, tokens / seconds AS tokens_per_second
FROM train_steps AS s
WHERE training = {training}
GROUP BY attempt, intDiv(s.step - 1, width) AS stretch
ORDER BY attempt, stretch
