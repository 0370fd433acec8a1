-- For each corpus, how far ingest and the LLM stages have come. Rates are over
-- the last five minutes.
WITH
    if(type LIKE 'shard.%', JSONExtractString(data, 'route', 1), JSONExtractString(data, 'service')) AS service,
    type = 'llm.used' AND time > now() - INTERVAL 5 MINUTE AS recent,
    JSONExtractArrayRaw(data, 'endpoints') AS endpoints
SELECT
    corpus,
    service AS stage,
    sumIf(JSONExtractInt(data, 'bytes'), type = 'work.finished') AS bytes,
    sumIf(JSONExtractInt(data, 'counts', 'kept'), type LIKE 'shard.%') AS arrived,
    sumIf(JSONExtractInt(data, 'read') - JSONExtractInt(data, 'kept'), type = 'work.finished') AS dropped,
    sumIf(JSONExtractInt(data, 'documents'), type = 'llm.used')
        + sumIf(JSONExtractInt(data, 'read'), type = 'work.finished' AND JSONExtractBool(data, 'reused')) AS done,
    sum(arraySum(e -> JSONExtractInt(e, 'completion_tokens'), endpoints)) AS tokens,
    sumIf(JSONExtractInt(data, 'asked_documents'), recent) AS recent_documents,
    sumIf(arraySum(e -> JSONExtractInt(e, 'completion_tokens'), endpoints), recent) AS recent_tokens,
    minIf(parseDateTime64BestEffortOrZero(JSONExtractString(data, 'from'), 3, 'UTC'), recent) AS recent_from,
    maxIf(time, recent) AS recent_to
FROM events
WHERE run = {run:String} AND (type IN ('work.finished', 'llm.used') OR type LIKE 'shard.%' AND type NOT IN ('shard.scored', 'shard.curate', 'shard.dedup', 'shard.tokenize', 'shard.pack'))
GROUP BY corpus, service
