-- One endpoint's speed in the model's latest run of a minute or more, with
-- prompt tokens at a tenth of the cost of output. A trial is too small to fill a server.
SELECT sum(completion_tokens + prompt_tokens / 10) / uniqExact(endpoint) / (dateDiff('millisecond', min(since), max(time)) / 1000) AS speed
FROM llm_usage
WHERE model = ? AND calls > 0 AND NOT match(run, '[.]trial-[0-9]+$')
GROUP BY run
HAVING dateDiff('second', min(since), max(time)) >= 60
ORDER BY max(time) DESC
LIMIT 1
