SELECT corpus, row.1 AS fate, row.2 AS documents, round(documents / greatest(read, 1), 4) AS share
FROM corpora
ARRAY JOIN arrayConcat([('read', read)], arraySort(CAST(dropped, 'Array(Tuple(String, Int64))')), [('kept', kept)]) AS row
WHERE run = {run:String}
