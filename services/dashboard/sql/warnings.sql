SELECT time, node, signals, toBool(w.backfilled) AS backfilled
FROM warnings AS w
WHERE toDate(time) >= {since}
ORDER BY time DESC
LIMIT 500
