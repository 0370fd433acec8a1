SELECT class, node, service, count() AS failures, countIf(action = 'stop') AS stops, toDateTime(max(time)) AS last
FROM decisions
WHERE NOT manual AND {run:String} IN ('', run)
GROUP BY class, node, service
ORDER BY failures DESC, class, node
