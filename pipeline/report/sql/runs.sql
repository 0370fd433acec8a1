SELECT run, state, toDateTime(started) AS began, dateDiff('second', started, ifNull(ended, now64(3))) AS seconds, error
FROM runs
WHERE {run:String} IN ('', run)
ORDER BY started
