-- The NFS counters are read from a minute before each checkpoint to a minute after.
WITH saves AS
(
    SELECT attempt, step, bytes, seconds, hosts, toDateTime(c.ended) - toInt64(seconds) - 60 AS since, toDateTime(c.ended) + 60 AS until
    FROM checkpoints AS c
    JOIN train_attempts AS a USING (training, attempt)
    WHERE c.run = {run:String}
    ORDER BY c.ended DESC
    LIMIT 20
),
(SELECT (min(since), max(until)) FROM saves) AS span,
growth AS
(
    SELECT attempt, step, metric, node, max(value) - min(value) AS grown, max(value) AS level
    FROM
    (
        SELECT metric, node, labels, time, value, intDiv(toUInt32(time), 60) AS minute
        FROM metric_log
        WHERE time BETWEEN span.1 AND span.2 AND (
            metric IN ('node_infiniband_rate_bytes_per_second', 'node_network_speed_bytes')
            OR metric IN ('node_mountstats_nfs_operations_queue_time_seconds_total', 'node_mountstats_nfs_operations_request_time_seconds_total')
            AND labels LIKE '%operation="WRITE"%')
    ) AS m
    JOIN
    (
        SELECT attempt, step, since, until, arrayJoin(hosts) AS host, arrayJoin(range(toUInt32(intDiv(toUInt32(since), 60)), toUInt32(intDiv(toUInt32(until), 60) + 1))) AS minute
        FROM saves
    ) AS w ON w.host = m.node AND w.minute = m.minute
    WHERE time BETWEEN since AND until
    GROUP BY attempt, step, metric, node, labels
)
SELECT
    attempt, step, length(hosts) AS nodes, round(bytes / 1e9, 3) AS gb, round(s.seconds, 2) AS seconds,
    round(bytes / 1e9 / nullIf(s.seconds, 0), 3) AS gb_per_second,
    round(bytes / nullIf(s.seconds * nodes * g.link, 0), 4) AS share_of_links,
    round(g.queued / nullIf(g.requested, 0), 3) AS share_queued_in_rpc,
    multiIf(
        share_queued_in_rpc >= 0.5, 'writes wait for NFS RPC slots, not for the network',
        share_of_links >= 0.7, 'the links are full',
        share_queued_in_rpc IS NULL, 'no NFS metrics; see nuruk monitor',
        'neither the RPC layer nor the links are full') AS finding
FROM saves AS s
LEFT JOIN
(
    SELECT attempt, step, sumIf(grown, metric LIKE '%queue_time%') AS queued, sumIf(grown, metric LIKE '%request_time%') AS requested, maxIf(level, metric NOT LIKE '%nfs%') AS link
    FROM growth
    GROUP BY attempt, step
) AS g USING (attempt, step)
ORDER BY attempt, step
