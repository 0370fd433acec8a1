"""Writes the same rows as Parquet, in several layouts, and as Arrow: columns.py FOLDER."""

import random
import sys
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

turn = pa.struct([("role", pa.string()), ("content", pa.large_string())])
table = pa.table(
    {
        "source": pa.array(["faq"] * 4).dictionary_encode(),
        "messages": pa.array(
            [[{"role": "u", "content": "가"}, {"role": "a", "content": "나"}], [], None, [None, {"content": "다"}]],
            pa.list_(turn),
        ),
        "pages": pa.array([[["a", "b"], ["c"]], [[], None, ["d", None]], [], [["e"]]]),
        "meta": pa.array([{"tags": ["x", "y"], "n": 1}, None, {"tags": [], "n": 3}, {"tags": None, "n": None}]),
        "names": pa.array(
            [[("ko", "밀"), ("en", "wheat")], [], None, [("ko", None)]], pa.map_(pa.string(), pa.string())
        ),
        "price": pa.array([Decimal("4.10"), Decimal("-0.05"), None, Decimal("120")], pa.decimal128(5, 2)),
        "half": pa.array([3.7, -0.1, None, 2048], pa.float32()).cast(pa.float16()),
        "big": pa.array([2**64 - 1, 0, None, 1], pa.uint64()),
        "day": pa.array([date(2026, 1, 2), date(1960, 3, 4), None, None]),
        "time": pa.array([datetime(2026, 1, 2, 3, 4, 5, 600000), None, None, None], pa.timestamp("ms")),
    }
)
folder = Path(sys.argv[1])
pq.write_table(table, folder / "plain.parquet", compression="none", store_schema=False)
pq.write_table(
    table, folder / "groups.parquet", row_group_size=3, data_page_version="2.0", store_decimal_as_integer=True
)
pq.write_table(table, folder / "spark.parquet", use_compliant_nested_type=False, use_deprecated_int96_timestamps=True)
with pa.ipc.new_stream(folder / "stream.arrow", table.schema) as writer:
    writer.write_table(table, max_chunksize=3)
with pa.ipc.new_file(folder / "file.arrow", table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
    writer.write_table(table)

(folder / "limits").mkdir()
for name, rows in {
    "label": pa.table({"article": ["제1조"], "clauses": [[f"{n}번째로 긴 조항" for n in range(200)]]}),
    "large": pa.table({"text": [random.Random(0).randbytes(34_000_000).hex()]}),
    "repeated": pa.table({"text": pa.DictionaryArray.from_arrays([0] * 5000, ["가" * 100_000])}),
    "bomb": pa.table({"text": ["a" * 100_000_000]}),
}.items():
    pq.write_table(rows, folder / "limits" / f"{name}.parquet", compression="zstd", compression_level=1)
    options = pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_stream(folder / "limits" / f"{name}.arrow", rows.schema, options=options) as writer:
        writer.write_table(rows)
