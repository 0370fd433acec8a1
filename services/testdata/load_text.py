"""Loads exported text as its users would, and prints its rows as JSON: FILE CACHE."""

import json
import sys

import datasets
import pyarrow.json
import pyarrow.parquet

path, cache = sys.argv[1:]
datasets.disable_progress_bars()
if path.endswith(".parquet"):
    table, loaded = pyarrow.parquet.read_table(path), datasets.Dataset.from_parquet(path, cache_dir=cache)
else:
    # Small chunks make the first rows decide the columns' types, as they do in a large file.
    table, loaded = pyarrow.json.read_json(path), datasets.Dataset.from_json(path, cache_dir=cache, chunksize=200)
assert table.to_pylist() == loaded.to_list()
print(json.dumps(table.to_pylist()))
