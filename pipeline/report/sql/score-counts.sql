SELECT corpus, rubric, score, count() AS documents, sum(characters) AS total_characters
FROM scores
WHERE run = {run}
GROUP BY corpus, rubric, score
