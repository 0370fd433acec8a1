-- The heart of the stages report, asked of the events' JSON.
SELECT JSONExtractString(data, 'service') AS service, sum(JSONExtractFloat(data, 'seconds')), sum(JSONExtractInt(data, 'read')),
    sum(JSONExtractInt(data, 'bytes')), sum(JSONExtractInt(data, 'tokens'))
FROM events
WHERE type = 'work.finished' AND run = 'big-20'
GROUP BY service
