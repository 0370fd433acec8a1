SELECT
    node,
    countIf(what = 'exclude_node') AS exclusions,
    countIf(what = 'retry' AND time > now() - INTERVAL 1 DAY) AS blamed,
    argMaxIf(signs, time, what = 'warning') AS warning
FROM
(
    SELECT node, time, action AS what, '' AS signs FROM decisions WHERE node != '' AND NOT manual AND time > toDateTime(?)
    UNION ALL
    SELECT node, time, 'warning', arrayStringConcat(signals, ', ') FROM warnings WHERE NOT backfilled AND time > toDateTime(?)
)
GROUP BY node
