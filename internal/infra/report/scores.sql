SELECT rubric, score, toInt64(count()) AS documents, sum(characters) AS total_characters
FROM scores
WHERE run = ? AND corpus = ?
GROUP BY rubric, score
ORDER BY rubric
