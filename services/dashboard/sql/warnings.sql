SELECT time, node, signals, toBool(w.backfilled) AS backfilled
FROM warnings AS w
WHERE toDate(time) >= {since:String}
ORDER BY time DESC
LIMIT 500
