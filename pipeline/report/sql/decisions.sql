SELECT toDateTime(d.time) AS time, run, class, node, action, if(manual, 'person', 'policy') AS by, reason, lacked
FROM decisions AS d
WHERE {run:String} IN ('', run)
ORDER BY d.time
