SELECT service, count() AS done, countIf(reused) AS were_reused, sum(seconds) AS total_seconds, sum(llm_calls) AS calls
FROM stage_metrics
WHERE run = ?
GROUP BY service
ORDER BY indexOf(['ingest', 'curate', 'group', 'dedup', 'translate', 'decontaminate', 'score', 'tokenize', 'pack', 'train-launch', 'eval'], service)
