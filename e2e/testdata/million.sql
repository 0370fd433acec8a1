-- A made-up run of four weeks on 63 nodes: a million steps, in 50 attempts that each lose 400, and a thousand checkpoints.
INSERT INTO event_log (id, time, type, run, data)
SELECT toString(number), now64(3) - 2400000 + number * 235, 'train.stepped', 'big-1',
    concat('{"training": "t", "attempt": ', intDiv(number, 204) + 1, ', "steps": [', arrayStringConcat(arrayMap(
    s -> concat('{"step": ', s, ', "loss": ', 2 + 9 / pow(s, 0.25) + rand(s) / 4e10 + (s = 612345), ', "data_wait_seconds": 0.01, "seconds": ', 2.2 + rand(s + 1) / 4e10, '}'),
    arrayMap(i -> intDiv(number, 204) * 20000 + number % 204 * 100 + i, range(1, 101))), ','), ']}')
FROM numbers(10196);

INSERT INTO event_log (id, time, type, run, data)
SELECT toString(number), now64(3) - 2400000 + number * 48000 + e.2, e.1, 'big-1', concat('{"training": "t", "attempt": ', number + 1, ', ', e.3, '}')
FROM numbers(50)
ARRAY JOIN [
    ('recipe.submitted', 0, '"recipe": "big"'),
    ('train.submitted', 0, concat('"chain": ', number, ', "settings": {"nodes": 63, "gpus_per_node": 8, "training": {"seq_len": 4096, "global_batch": 1008}}')),
    ('train.started', 300, concat('"step": ', number * 20000, ', "nodes": "gpu[1-63]", "hosts": ', toJSONString(arrayMap(i -> concat('gpu', i), range(1, 64))))),
    ('train.ended', 47900, concat('"state": "FAILED", "step": ', number * 20000 + 20000)),
    ('train.failed', 47901, concat('"class": "gpu_hardware", "evidence": "Xid 79", "node": "gpu', number * number % 23 + 1, '"')),
    ('recovery.decided', 47902, concat('"action": "exclude_node", "reason": "made up", "class": "gpu_hardware", "node": "gpu', number * number % 23 + 1,
        '", "made": "', toString(now('UTC') - 2352098 + number * 48000), '", "until": "', toString(now('UTC') - 2300000 + number * 48000), '"')),
    ('eval.finished', 47000, concat('"model": "step-', number * 20000 + 20000, '", "step": ', number * 20000 + 20000,
        ', "results": [{"task": "mmlu", "metric": "acc", "stderr": 0.004, "chance": 0.25, "value": ', 0.24 + number / 300, '}]'))
] AS e;

INSERT INTO event_log (id, time, type, run, data)
SELECT toString(number), now64(3) - 2400000 + number * 2400 + 2000, type, 'big-1',
    concat('{"training": "t", "attempt": ', intDiv(number, 20) + 1, ', "step": ', number * 1000 + 1000, ', "bytes": 8000000000, "seconds": 20, "loss": ', 2.1 + 9 / pow(number * 1000 + 1000, 0.25), '}')
FROM numbers(1000)
ARRAY JOIN ['checkpoint.saved', 'train.validated'] AS type;
