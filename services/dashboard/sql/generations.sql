SELECT model, prompt, text
FROM generations
WHERE run = {run:String}
ORDER BY prompt, step, model
