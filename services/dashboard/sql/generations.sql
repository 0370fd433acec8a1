SELECT model, prompt, text
FROM generations
WHERE run = {run}
ORDER BY prompt, step, model
