SELECT corpus, true AS packed, read, kept, dropped, removed, tokens, validation_tokens, stopped
FROM corpora
WHERE run = {run:String}
ORDER BY corpus
