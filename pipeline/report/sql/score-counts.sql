SELECT corpus, stage, rubric, score, count() AS documents, sum(characters) AS total_characters
FROM scores
WHERE run = {run:String}
GROUP BY corpus, stage, rubric, score
