-- +goose NO TRANSACTION
-- +goose Up
-- A row carries its own end, so that a new retention rewrites nothing.
CREATE TABLE IF NOT EXISTS metric_log
(
    metric  LowCardinality(String),
    node    LowCardinality(String),
    labels  LowCardinality(String),
    time    DateTime('UTC') CODEC(DoubleDelta, ZSTD),
    value   Float64 CODEC(ZSTD),
    expires DateTime('UTC') CODEC(DoubleDelta, ZSTD)
)
ENGINE = ReplacingMergeTree
PARTITION BY toDate(time)
ORDER BY (metric, node, labels, time)
TTL expires;

CREATE VIEW IF NOT EXISTS metrics AS
SELECT * EXCEPT expires FROM metric_log FINAL;

CREATE VIEW IF NOT EXISTS warnings AS
SELECT
    parseDateTime64BestEffortOrZero(JSONExtractString(data, 'time'), 3, 'UTC') AS time,
    JSONExtractString(data, 'node') AS node,
    JSONExtract(data, 'signals', 'Array(String)') AS signals,
    JSONExtractBool(data, 'backfilled') AS backfilled
FROM (SELECT data FROM events WHERE type = 'node.warned');

CREATE VIEW IF NOT EXISTS decisions AS
SELECT
    run, corpus, shard,
    parseDateTime64BestEffortOrZero(JSONExtractString(data, 'made'), 3, 'UTC') AS time,
    JSONExtractString(data, 'service') AS service,
    JSONExtractString(data, 'training') AS training,
    JSONExtractInt(data, 'attempt') AS attempt,
    JSONExtractString(data, 'class') AS class,
    JSONExtractString(data, 'node') AS node,
    JSONExtractString(data, 'action') AS action,
    JSONExtractString(data, 'reason') AS reason,
    JSONExtractBool(data, 'manual') AS manual,
    JSONExtractString(data, 'lacked') AS lacked,
    parseDateTime64BestEffortOrNull(JSONExtractString(data, 'until'), 3, 'UTC') AS until
FROM (SELECT run, corpus, shard, data FROM events WHERE type = 'recovery.decided');

CREATE VIEW IF NOT EXISTS node_exclusions AS
SELECT run, time, node, class, manual, reason, if(restored > time, least(restored, ifNull(planned, restored)), planned) AS until
FROM
(
    SELECT
        run, time, node, class, manual, reason, action, until AS planned,
        minIf(time, action = 'restore_node') OVER (PARTITION BY node ORDER BY time ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS restored
    FROM decisions
    WHERE action IN ('exclude_node', 'restore_node')
)
WHERE action = 'exclude_node';

-- A chain is the jobs after a failure, up to the first that saves a new checkpoint. What is lost is
-- the failed job's time since its last checkpoint, and all from then to the start of the job that recovers.
CREATE VIEW IF NOT EXISTS retry_chains AS
WITH attempts_saving AS
(
    SELECT a.*, c.last_saved
    FROM train_attempts AS a
    LEFT JOIN (SELECT training, attempt, toNullable(max(ended)) AS last_saved FROM checkpoints GROUP BY training, attempt) AS c USING (training, attempt)
)
SELECT
    r.run AS run, r.training AS training, r.chain AS chain, r.manual AS manual, d.class AS class, d.node AS node,
    f.ended AS failed, r.attempts AS attempts, r.resumed IS NOT NULL AS recovered,
    dateDiff('millisecond', f.ended, r.resumed) / 1000 AS seconds_to_recover,
    f.gpus * dateDiff('second', coalesce(f.last_saved, f.started, f.ended), coalesce(r.resumed, r.given_up, f.ended)) / 3600 AS lost_gpu_hours
FROM
(
    SELECT
        training, chain, manual, argMax(s.run, attempt) AS run, count() AS attempts, max(ended) AS given_up,
        minIf(started, last_saved IS NOT NULL) AS resumed
    FROM attempts_saving AS s
    WHERE chain > 0
    GROUP BY training, chain, manual
) AS r
LEFT JOIN attempts_saving AS f ON f.training = r.training AND f.attempt = r.chain
LEFT ANY JOIN (SELECT training, attempt, class, node FROM decisions WHERE training != '' AND NOT manual) AS d ON d.training = r.training AND d.attempt = r.chain;

-- The steps that count are those of each job up to where the next resumed.
CREATE VIEW IF NOT EXISTS training_time AS
SELECT w.training AS training, w.run AS run, w.wall_seconds AS wall_seconds, u.useful_seconds AS useful_seconds, useful_seconds / wall_seconds AS effective
FROM
(
    SELECT training, argMax(a.run, attempt) AS run, dateDiff('millisecond', min(submitted), if(argMax(state, attempt) = 'unfinished', now64(3), max(ended))) / 1000 AS wall_seconds
    FROM train_attempts AS a
    GROUP BY training
) AS w
JOIN
(
    SELECT s.training AS training, sumIf(s.seconds, s.step <= k.kept) AS useful_seconds
    FROM train_steps AS s
    JOIN
    (
        SELECT training, attempt,
            ifNull(min(from_step) OVER (PARTITION BY training ORDER BY attempt ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING), 1000000000000) AS kept
        FROM train_attempts
    ) AS k ON k.training = s.training AND k.attempt = s.attempt
    GROUP BY s.training
) AS u ON u.training = w.training;
