SELECT
    node, count() AS exclusions, countIf(manual) AS by_hand,
    round(sum(dateDiff('second', time, least(ifNull(until, now64(3)), now64(3)))) / 3600, 2) AS hours_out,
    toDateTime(max(time)) AS last, argMax(reason, time) AS last_reason
FROM node_exclusions
WHERE {run:String} IN ('', run)
GROUP BY node
ORDER BY exclusions DESC, node
