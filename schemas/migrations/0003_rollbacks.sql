-- +goose NO TRANSACTION
-- +goose Up
-- A step that is taken again after a rollback is evaluated again, as the shard step-2000.1. Its latest weights count.

CREATE OR REPLACE VIEW eval_results AS
SELECT
    run, time,
    JSONExtractString(data, 'model') AS model,
    JSONExtract(data, 'step', 'Nullable(Int64)') AS step,
    JSONExtractString(item, 'task') AS task,
    JSONExtractInt(item, 'shots') AS shots,
    JSONExtractString(item, 'metric') AS metric,
    JSONExtractFloat(item, 'value') AS value,
    JSONExtract(item, 'stderr', 'Nullable(Float64)') AS stderr,
    JSONExtract(item, 'chance', 'Nullable(Float64)') AS chance
FROM events
ARRAY JOIN JSONExtractArrayRaw(data, 'results') AS item
WHERE type = 'eval.finished'
ORDER BY toUInt32OrZero(extract(shard, '[.]([0-9]+)$')) DESC, time
LIMIT 1 BY run, model, task, shots, metric;

CREATE OR REPLACE VIEW generations AS
SELECT
    run, time,
    JSONExtractString(data, 'model') AS model,
    JSONExtract(data, 'step', 'Nullable(Int64)') AS step,
    JSONExtractString(item, 'prompt') AS prompt,
    JSONExtractString(item, 'text') AS text
FROM events
ARRAY JOIN JSONExtractArrayRaw(data, 'generations') AS item
WHERE type = 'eval.finished'
ORDER BY toUInt32OrZero(extract(shard, '[.]([0-9]+)$')) DESC, time
LIMIT 1 BY run, model, prompt;
