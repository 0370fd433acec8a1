SELECT run, recipe, started, ended, state, error
FROM runs
WHERE {run:String} IN ('', run)
ORDER BY started DESC
LIMIT 500
