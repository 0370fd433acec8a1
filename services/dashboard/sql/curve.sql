-- Up to some 500 points, and one more for each attempt. It reads the table beneath train_steps, which
-- is faster: a step that was delivered twice changes no maximum, and a mean by next to nothing.
WITH
    (SELECT intDiv(max(step), 501) + 1 FROM step_log WHERE training = {training:String}) AS width,
    (
        SELECT max(JSONExtractInt(data, 'settings', 'training', 'seq_len') * JSONExtractInt(data, 'settings', 'training', 'global_batch'))
        FROM event_log WHERE type = 'train.submitted' AND JSONExtractString(data, 'training') = {training:String}
    ) AS tokens
SELECT
    attempt, max(s.step) AS step, avgIf(s.loss, isFinite(s.loss)) AS loss, if(isNaN(loss), loss, maxIf(s.loss, isFinite(s.loss))) AS highest_loss,
    avg(s.seconds) AS seconds, avg(s.data_wait_seconds) AS data_wait_seconds, tokens / seconds AS tokens_per_second
FROM step_log AS s
WHERE training = {training:String}
GROUP BY attempt, intDiv(s.step - 1, assumeNotNull(width)) AS stretch
ORDER BY attempt, stretch
