-- How far each corpus has come through each stage.
SELECT corpus, stage, sum(f.arrived) AS arrived, sum(f.done) AS done, sum(f.read) AS read, sum(f.kept) AS kept, sum(f.bytes) AS bytes
FROM
(
    SELECT corpus, if(type = 'source.planned', 'ingest', JSONExtractString(data, 'route', 1)) AS stage, uniqExact(shard) AS arrived, 0 AS done, 0 AS read, 0 AS kept, 0 AS bytes
    FROM events
    WHERE run = {run:String} AND (type = 'source.planned' OR type LIKE 'shard.%' AND type != 'shard.scored')
    GROUP BY corpus, stage
    UNION ALL
    SELECT corpus, toString(service), 0, count(), sum(read), sum(kept), sum(bytes) FROM stage_metrics WHERE run = {run:String} GROUP BY corpus, service
) AS f
GROUP BY corpus, stage
