-- Of two events for one record, the first counted, so it is written last.
SELECT toString(type) AS type, data
FROM events
WHERE run = ? AND type IN ('corpus.packed', 'dataset.packed', 'model.exported', 'eval.finished', 'run.finished')
ORDER BY time DESC
