WITH (dateDiff('millisecond', minIf(since, recent), max(time)) + 1) / 1000 AS span
SELECT
    endpoint, service, model, sum(u.calls) AS calls, sum(completion_tokens) AS output_tokens,
    sumIf(completion_tokens, recent) / span AS tokens_per_second,
    sumIf(seconds, recent) / sumIf(u.calls, recent) AS seconds_per_call,
    sumIf(seconds, recent) / span AS in_flight, argMax(concurrency, time) AS allowed_in_flight,
    sum(arraySum(mapValues(u.rejected))) AS rejected, sum(u.busy) AS busy, sum(u.errors) AS errors,
    argMaxIf(u.last_error, time, u.last_error != '') AS last_error
FROM (SELECT *, time > max(time) OVER (PARTITION BY endpoint, service, model) - INTERVAL 5 MINUTE AS recent FROM llm_usage WHERE run = {run:String}) AS u
GROUP BY endpoint, service, model
ORDER BY service DESC, model, length(endpoint), endpoint
