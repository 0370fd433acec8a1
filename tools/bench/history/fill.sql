-- Twenty runs. Each has 80,000 shards through three stages, 100,000 steps in 200 attempts, and 20,000 retries.
INSERT INTO event_log (id, time, type, run, corpus, shard, data)
SELECT hex(sipHash128(number)), now64(3) - 1e6 + number / 10, if(number % 2 = 0, 'work.finished', 'shard.tokenize'), concat('big-', intDiv(number, 480000) + 1), 'web',
    toString(intDiv(number, 6)), concat('{"service": "', ['ingest', 'tokenize', 'pack'][intDiv(number, 2) % 3 + 1], '", "host": "cpu', number % 9, '", "event_id": "', hex(sipHash128(number)),
    '", "attempt": 1, "seconds": ', rand() / 4e9, ', "reused": false, "read": ', rand() % 9000, ', "kept": 8000, "bytes": ', rand() % 32000000, ', "tokens": ', rand() % 8000000, '}')
FROM numbers(9600000);

INSERT INTO event_log (id, time, type, run, data)
SELECT toString(number), now64(3) - 1e5 + number, 'train.stepped', concat('big-', intDiv(number, 20000) + 1),
    concat('{"training": "t', intDiv(number, 20000) + 1, '", "attempt": ', intDiv(number % 20000, 100) + 1, ', "steps": [', arrayStringConcat(arrayMap(
    i -> concat('{"step": ', number % 20000 * 5 + i, ', "loss": 3, "data_wait_seconds": 0.01, "seconds": ', if(number % 20000 < 15000, 0.45, 13) + rand(i) / 1e11, '}'), [1, 2, 3, 4, 5]), ','), ']}')
FROM numbers(400000);

INSERT INTO event_log (id, time, type, run, data)
SELECT toString(number), now64(3) - 86400 + number % 200 * 400 + e.2, e.1, concat('big-', intDiv(number, 200) + 1),
    concat('{"training": "t', intDiv(number, 200) + 1, '", "attempt": ', number % 200 + 1, ', ', e.3, '}')
FROM numbers(4000)
ARRAY JOIN [
    ('train.submitted', 0, concat('"chain": ', number % 200, ', "settings": {"nodes": 63, "gpus_per_node": 8}')),
    ('train.started', 9, concat('"step": ', number % 200 * 500, ', "hosts": ', toJSONString(arrayMap(i -> concat('n', i), range(63))),
        ', "environment": ', toJSONString(mapFromArrays(arrayMap(i -> concat('NCCL_', i), range(80)), arrayMap(i -> 'some value', range(80)))))),
    ('checkpoint.saved', 300, concat('"step": ', number % 200 * 500 + 500, ', "bytes": 8000000000, "seconds": 20')),
    ('train.ended', 390, '"state": "FAILED"'),
    ('eval.finished', 391, concat('"model": "step-', number % 200, '", "results": [{"task": "mmlu", "metric": "acc", "value": 0.3}]')),
    ('recovery.decided', 392, concat('"made": "2026-01-01T00:00:00Z", "action": "exclude_node", "class": "gpu_hardware", "node": "n', number % 63, '"'))
] AS e;

INSERT INTO event_log (id, time, type, run, data)
SELECT toString(number), now64(3), if(number % 1000 = 0, 'corpus.packed', 'work.retried'), concat('big-', number % 20 + 1), '{"read": 9, "kept": 8, "dropped": {"empty": 1}, "error": "a fault"}'
FROM numbers(400000);

INSERT INTO event_log (id, time, type, run, data)
SELECT toString(number), now64(3), 'recipe.submitted', concat('big-', number + 1), '{}' FROM numbers(20);

-- A day of 63 nodes and 56 series, of which the checkpoint report reads three.
INSERT INTO metric_log
SELECT
    if(s < 3, ['node_mountstats_nfs_operations_queue_time_seconds_total', 'node_mountstats_nfs_operations_request_time_seconds_total', 'node_network_speed_bytes'][s + 1], concat('other_', s)),
    concat('n', intDiv(number, 2880) % 63), '{operation="WRITE"}', now() - 86400 + number % 2880 * 30, number * (intDiv(number, 181440) AS s), now() + 1000000
FROM numbers(10160640);

INSERT INTO score_log (run, corpus, shard, rubric, position, score, characters)
SELECT 'big-20', 'web', toString(intDiv(number, 10000)), 'edu', number % 10000, rand() % 6, rand() % 9000 FROM numbers(10000000);
