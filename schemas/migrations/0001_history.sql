-- +goose NO TRANSACTION
-- +goose Up
-- An event can be delivered twice, so tables are keyed by what they record,
-- and the views, which are what analysts read, collapse the copies.

CREATE TABLE IF NOT EXISTS event_log
(
    id       String,
    time     DateTime64(3, 'UTC'),
    type     LowCardinality(String),
    version  UInt16,
    run      String,
    corpus   String,
    shard    String,
    trace_id String,
    span_id  String,
    data     String CODEC(ZSTD)
)
ENGINE = ReplacingMergeTree
ORDER BY (type, run, id);

CREATE TABLE IF NOT EXISTS score_log
(
    run    String,
    corpus String,
    shard  String,
    rubric LowCardinality(String),
    source String,
    record Int64,
    offset Int64,
    position UInt32, -- in the shard, since one line may hold several documents
    id     String,
    score  Nullable(Int32),
    characters Int64
)
ENGINE = ReplacingMergeTree
ORDER BY (run, corpus, shard, position);

CREATE VIEW IF NOT EXISTS events AS
SELECT * FROM event_log FINAL;

CREATE VIEW IF NOT EXISTS scores AS
SELECT * FROM score_log FINAL;

CREATE VIEW IF NOT EXISTS runs AS
SELECT
    run,
    anyIf(JSONExtractString(data, 'recipe'), type = 'recipe.submitted') AS recipe,
    minIf(time, type = 'recipe.submitted') AS started,
    maxOrNullIf(time, type = 'run.finished') AS ended,
    if(ended IS NULL, 'unfinished', argMaxIf(JSONExtractString(data, 'state'), time, type = 'run.finished')) AS state,
    argMaxIf(JSONExtractString(data, 'error'), time, type = 'run.finished') AS error
FROM events
WHERE type IN ('recipe.submitted', 'run.finished')
GROUP BY run;

CREATE VIEW IF NOT EXISTS corpora AS
SELECT
    run, corpus, time,
    JSONExtractInt(data, 'read') AS read,
    JSONExtractInt(data, 'kept') AS kept,
    JSONExtract(data, 'dropped', 'Map(String, Int64)') AS dropped,
    JSONExtract(data, 'removed', 'Map(String, Int64)') AS removed,
    JSONExtract(data, 'contaminated', 'Map(String, Int64)') AS contaminated,
    JSONExtractInt(data, 'tokens') AS tokens,
    JSONExtractInt(data, 'validation_tokens') AS validation_tokens,
    JSONExtractBool(data, 'reused') AS reused,
    JSONExtractString(data, 'built_by', 'run') AS built_by,
    JSONExtractString(data, 'stopped') AS stopped
FROM events
WHERE type = 'corpus.packed'
ORDER BY time
LIMIT 1 BY run, corpus;

-- The two most numerous kinds of event are kept in columns too, so that reports need not parse them.
-- Of two workers that finish the same work, the one that computed it counts, and then the first.
CREATE MATERIALIZED VIEW IF NOT EXISTS work_log
ENGINE = ReplacingMergeTree(precedence)
ORDER BY (run, service, corpus, item)
AS SELECT
    run, corpus, shard, time, trace_id,
    toLowCardinality(JSONExtractString(data, 'service')) AS service,
    toLowCardinality(JSONExtractString(data, 'host')) AS host,
    JSONExtractInt(data, 'attempt') AS attempt,
    JSONExtractFloat(data, 'seconds') AS seconds,
    JSONExtractBool(data, 'reused') AS reused,
    JSONExtractInt(data, 'read') AS read,
    JSONExtractInt(data, 'kept') AS kept,
    JSONExtractInt(data, 'bytes') AS bytes,
    JSONExtractInt(data, 'tokens') AS tokens,
    JSONExtractInt(data, 'llm_calls') AS llm_calls,
    JSONExtractInt(data, 'llm_prompt_tokens') AS llm_prompt_tokens,
    JSONExtractInt(data, 'llm_completion_tokens') AS llm_completion_tokens,
    if(shard = '', JSONExtractString(data, 'event_id'), shard) AS item,
    toUInt64(if(reused, 1e15, 2e15) - toUnixTimestamp64Milli(time)) AS precedence
FROM event_log
WHERE type = 'work.finished';

CREATE VIEW IF NOT EXISTS stage_metrics AS
SELECT * EXCEPT (item, precedence) FROM work_log FINAL;

-- Every attempt counts here, since every attempt was paid for.
CREATE VIEW IF NOT EXISTS llm_usage AS
SELECT
    run, corpus, time,
    JSONExtractString(data, 'service') AS service,
    JSONExtractString(data, 'model') AS model,
    JSONExtractString(data, 'host') AS host,
    parseDateTime64BestEffortOrZero(JSONExtractString(data, 'from'), 3, 'UTC') AS since,
    JSONExtractString(item, 'endpoint') AS endpoint,
    JSONExtractInt(item, 'calls') AS calls,
    JSONExtractFloat(item, 'seconds') AS seconds,
    JSONExtractInt(item, 'prompt_tokens') AS prompt_tokens,
    JSONExtractInt(item, 'completion_tokens') AS completion_tokens,
    JSONExtract(item, 'rejected', 'Map(String, Int64)') AS rejected,
    JSONExtractInt(item, 'busy') AS busy,
    JSONExtractInt(item, 'errors') AS errors,
    JSONExtractString(item, 'last_error') AS last_error,
    JSONExtractInt(item, 'concurrency') AS concurrency
FROM events
ARRAY JOIN JSONExtractArrayRaw(data, 'endpoints') AS item
WHERE type = 'llm.used';

CREATE VIEW IF NOT EXISTS failures AS
SELECT
    run, corpus, shard, time, trace_id,
    if(type = 'train.failed', 'train-launch', JSONExtractString(data, 'service')) AS service,
    JSONExtractString(data, 'host') || JSONExtractString(data, 'node') AS host,
    JSONExtractString(data, 'training') AS training,
    JSONExtractString(data, 'class') AS class,
    JSONExtractInt(data, 'attempt') AS attempt,
    JSONExtractString(data, 'error') || JSONExtractString(data, 'evidence') AS error,
    type != 'work.retried' AS final
FROM events
WHERE type IN ('work.retried', 'work.failed', 'train.failed');

-- A job that a later run adopts is one attempt, under the run that saw it last.
CREATE VIEW IF NOT EXISTS train_attempts AS
SELECT
    JSONExtractString(data, 'training') AS training,
    JSONExtractInt(data, 'attempt') AS attempt,
    argMax(e.run, time) AS run,
    max(JSONExtractString(data, 'job')) AS job,
    minOrNullIf(time, type = 'train.submitted') AS submitted,
    minOrNullIf(time, type = 'train.started') AS started,
    minOrNullIf(time, type = 'train.ended') AS ended,
    if(ended IS NULL, 'unfinished', max(JSONExtractString(data, 'state'))) AS state,
    maxOrNullIf(JSONExtractInt(data, 'exit'), type = 'train.ended') AS exit,
    max(JSONExtractString(data, 'nodes')) AS nodes,
    max(JSONExtract(data, 'hosts', 'Array(String)')) AS hosts,
    max(JSONExtractInt(data, 'ranks')) AS ranks,
    max(JSONExtractInt(data, 'settings', 'nodes') * JSONExtractInt(data, 'settings', 'gpus_per_node')) AS gpus,
    max(JSONExtractInt(data, 'chain')) AS chain,
    max(JSONExtractBool(data, 'manual')) AS manual,
    max(JSONExtractString(data, 'device')) AS device,
    maxOrNullIf(JSONExtractInt(data, 'step'), type = 'train.started') AS from_step,
    maxOrNullIf(JSONExtractInt(data, 'step'), type = 'train.ended') AS saved_step,
    max(JSONExtractRaw(data, 'settings')) AS settings,
    anyIf(JSONExtract(data, 'environment', 'Map(String, String)'), type = 'train.started') AS environment
FROM events AS e
WHERE type IN ('train.submitted', 'train.started', 'train.ended')
GROUP BY training, attempt;

CREATE MATERIALIZED VIEW IF NOT EXISTS step_log
ENGINE = ReplacingMergeTree
ORDER BY (training, attempt, step)
AS SELECT
    toLowCardinality(e.run) AS run, time,
    toLowCardinality(JSONExtractString(data, 'training')) AS training,
    JSONExtractInt(data, 'attempt') AS attempt,
    JSONExtractInt(item, 'step') AS step,
    if(JSONExtractBool(item, 'nan'), nan, JSONExtractFloat(item, 'loss')) AS loss,
    JSONExtractFloat(item, 'lr') AS lr,
    JSONExtractFloat(item, 'grad_norm') AS grad_norm,
    JSONExtractFloat(item, 'seconds') AS seconds,
    JSONExtractFloat(item, 'data_wait_seconds') AS data_wait_seconds,
    JSONExtractFloat(item, 'forward_seconds') AS forward_seconds,
    JSONExtractFloat(item, 'slowest_seconds') AS slowest_seconds,
    toLowCardinality(JSONExtractString(item, 'slowest_node')) AS slowest_node
FROM (SELECT run, time, data FROM event_log WHERE type = 'train.stepped') AS e
ARRAY JOIN JSONExtractArrayRaw(data, 'steps') AS item;

CREATE VIEW IF NOT EXISTS train_steps AS
SELECT * FROM step_log FINAL;

CREATE VIEW IF NOT EXISTS validation_losses AS
SELECT
    run, time,
    JSONExtractString(data, 'training') AS training,
    JSONExtractInt(data, 'attempt') AS attempt,
    JSONExtractInt(data, 'step') AS step,
    JSONExtractFloat(data, 'loss') AS loss
FROM events
WHERE type = 'train.validated';

CREATE VIEW IF NOT EXISTS checkpoints AS
SELECT
    run, time,
    JSONExtractString(data, 'training') AS training,
    JSONExtractInt(data, 'attempt') AS attempt,
    JSONExtractInt(data, 'step') AS step,
    JSONExtractInt(data, 'bytes') AS bytes,
    JSONExtractFloat(data, 'seconds') AS seconds,
    if(JSONHas(data, 'ended'), toDateTime64(JSONExtractFloat(data, 'ended'), 3, 'UTC'), time) AS ended
FROM events
WHERE type = 'checkpoint.saved'
ORDER BY time
LIMIT 1 BY training, attempt, step;

CREATE VIEW IF NOT EXISTS eval_results AS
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
ORDER BY time
LIMIT 1 BY run, model, task, shots, metric;

CREATE VIEW IF NOT EXISTS generations AS
SELECT
    run, time,
    JSONExtractString(data, 'model') AS model,
    JSONExtract(data, 'step', 'Nullable(Int64)') AS step,
    JSONExtractString(item, 'prompt') AS prompt,
    JSONExtractString(item, 'text') AS text
FROM events
ARRAY JOIN JSONExtractArrayRaw(data, 'generations') AS item
WHERE type = 'eval.finished'
ORDER BY time
LIMIT 1 BY run, model, prompt;
