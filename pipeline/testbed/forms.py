"""Saves documents in the forms that corpora come in, with each form's usual writer: JSONL, FOLDER, FORM...

With no FORM, it writes them all. Each gets a folder of its name.
"""

import bz2
import csv
import gzip
import html
import io
import json
import lzma
import sys
import tarfile
import unicodedata
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

import pyarrow as pa
import pyarrow.parquet as pq

Files = dict[str, bytes]
Texts = list[str]


def dumps(value: object, **options: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, **options).encode()


def rows(texts: Texts) -> list[dict[str, Any]]:
    return [{"id": f"doc-{i}", "title": "제목", "score": i % 5, "text": text} for i, text in enumerate(texts)]


def jsonl(texts: Texts) -> bytes:
    return b"".join(dumps(row) + b"\n" for row in rows(texts))


def halves(texts: Texts) -> list[Texts]:
    return [texts[: len(texts) // 2], texts[len(texts) // 2 :]]


def table(texts: Texts, delimiter: str = ",", header: str = "id title score text") -> str:
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows([header.split(), *(row.values() for row in rows(texts))])
    return out.getvalue()


def parquet(texts: Texts) -> bytes:
    out = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows(texts)), out, row_group_size=min(len(texts) // 4, 2000))
    return out.getvalue()


def arrow(texts: Texts, new: Any) -> bytes:
    out, data = io.BytesIO(), pa.Table.from_pylist(rows(texts))
    with new(out, data.schema) as writer:
        writer.write_table(data, max_chunksize=min(len(texts) // 4, 1000))
    return out.getvalue()


class WindowsName(zipfile.ZipInfo):
    def _encodeFilenameFlags(self) -> tuple[bytes, int]:
        return self.filename.encode("cp949"), self.flag_bits


def zipped(files: Files, info: type[zipfile.ZipInfo] = zipfile.ZipInfo) -> bytes:
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, data in reversed(files.items()):
            archive.writestr(info(name), data, zipfile.ZIP_DEFLATED, 1)
    return out.getvalue()


def tarred(files: Files) -> bytes:
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return out.getvalue()


def parts(name: str, data: bytes) -> Files:
    size = len(data) // 12 + 1
    return {f"{name}.part{start}": data[start : start + size] for start in range(0, len(data), size)}


def warc(kind: str, blocks: list[bytes]) -> bytes:
    head = "WARC/1.0\r\nWARC-Type: {}\r\nWARC-Target-URI: https://example.com/{}\r\nContent-Length: {}\r\n\r\n"
    return b"".join(head.format(kind, i, len(block)).encode() + block + b"\r\n\r\n" for i, block in enumerate(blocks))


def markup(text: str) -> str:
    return "<p>" + html.escape(text).replace("\n", "<br>") + "</p>"


def page(text: str, charset: str) -> bytes:
    body = (
        f"<html><body><nav><a href=/>처음</a></nav><article>{markup(text)}</article><footer>끝</footer></body></html>"
    )
    return f"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset={charset}\r\n\r\n{body}".encode(charset)


def posts(texts: Texts) -> bytes:
    lines = (f'<row Id="{i + 1}" PostTypeId="1" Body={quoteattr(markup(t))} />\n' for i, t in enumerate(texts))
    return f'<?xml version="1.0" encoding="utf-8"?>\n<posts>\n{"".join(lines)}</posts>'.encode()


def each_line(text: str, key: str) -> list[dict[str, str]]:
    return [{key: line} for line in text.split("\n")]


def modu(texts: Texts) -> bytes:
    documents = [{"id": "N.1", "metadata": {"title": "제목"}, "paragraph": each_line(t, "form")} for t in texts]
    return dumps({"id": "N", "metadata": {"title": "신문"}, "document": documents}, indent=2)


def web_source(texts: Texts) -> bytes:
    split = (text.partition("\n") for text in texts)
    return dumps({"SJML": {"text": [{"content": rest, "title": first, "subtitle": ""} for first, _, rest in split]}})


def web_labelled(texts: Texts) -> bytes:
    lines = (each_line(text, "sentence") for text in texts)
    return dumps({"named_entity": [{"title": each[:1], "content": each[1:]} for each in lines]})


def judgment(text: str) -> bytes:
    lines = text.split("\n")
    return dumps({"info": {"caseNm": "사건"}, "close": {"cnclsns": lines[1:]}, "facts": {"bsisFacts": lines[:1]}})


def aihub(texts: Texts) -> Files:
    return {
        **parts("웹/01.원천데이터/TS1.zip", zipped({"원천.json": web_source(texts)}, WindowsName)),
        **parts("웹/02.라벨링데이터/TL1.zip", zipped({"라벨.json": web_labelled(texts), "빈.json": b""}, WindowsName)),
    }


def nfd(text: str) -> str:
    return unicodedata.normalize("NFD", text)


FORMS: dict[str, Callable[[Texts], Files]] = {
    "jsonl": lambda t: {"a.jsonl": jsonl(t)},
    "jsonl-escaped": lambda t: {"a": "\n".join(json.dumps(row | {"x": float("nan")}) for row in rows(t)).encode()},
    "jsonl-bom-crlf": lambda t: {"a.json": b"\xef\xbb\xbf" + jsonl(t).replace(b"\n", b"\r\n\r\n")},
    "jsonl-nfd": lambda t: {"a.jsonl": jsonl([nfd(text).replace("\n", "\r\n") for text in t])},
    "jsonl-utf16": lambda t: {"a.jsonl": jsonl(t).decode().encode("utf-16")},
    "jsonl-utf16be": lambda t: {"a.jsonl": ("\ufeff" + jsonl(t).decode()).encode("utf-16-be")},
    "jsonl-cp949": lambda t: {"a.jsonl": jsonl(t).decode().encode("cp949")},
    "gzip": lambda t: {"a.jsonl": b"".join(gzip.compress(jsonl(half), 1) for half in halves(t))},
    "zstd": lambda t: {"a.zst": pa.compress(jsonl(t), "zstd", asbytes=True)},
    "xz": lambda t: {"a.jsonl.xz": lzma.compress(jsonl(t), preset=0)},
    "bzip2": lambda t: {"a.jsonl.bz2": bz2.compress(jsonl(t))},
    "json-array": lambda t: {"a.json": dumps(rows(t), indent=1)},
    "json-nested": lambda t: {"a.json": dumps({"name": "모음", "result": {"rows": rows(t)}})},
    "parquet": lambda t: {"a.bin": parquet(t)},
    "arrow": lambda t: {"data-00000.arrow": arrow(t, pa.ipc.new_stream), "state.json": b"{}"},
    "arrow-file": lambda t: {"a.feather": arrow(t, pa.ipc.new_file)},
    "csv": lambda t: {"a.csv": table(t).encode()},
    "csv-excel": lambda t: {"a.txt": table(t, ";", "ID Title Score TEXT").encode("cp949")},
    "tsv": lambda t: {"a.tsv": table(t, "\t").encode("utf-16")},
    "text": lambda t: {f"{i:07}.txt": text.encode(["utf-8", "cp949", "utf-16"][i % 3]) for i, text in enumerate(t)},
    "markdown": lambda t: {f"{i:07}.md": text.encode() for i, text in enumerate(t)} | {"README.md": b"# Notes"},
    "stackexchange": lambda t: {"Posts.xml": posts(t), "Users.xml": b'<?xml version="1.0"?><users/>'},
    "wet": lambda t: {"a.wet": warc("conversion", [text.encode() for text in t])},
    "warc": lambda t: {"a.warc": warc("response", [page(text, "utf-8") for text in t])},
    "zip": lambda t: {"a.zip": zipped({f"{i}.jsonl": jsonl(half) for i, half in enumerate(halves(t))})},
    "tar": lambda t: {"a.tar": tarred({f"./{i}.jsonl": jsonl(half) for i, half in enumerate(halves(t))})},
    "nested": lambda t: {"a.tgz": gzip.compress(tarred({"b.zip": zipped({"c.parquet": parquet(t)})}))},
    "parts": lambda t: parts("a.zip", zipped({"a.jsonl": jsonl(t)})),
    "modu": lambda t: {"a.zip": zipped({"N.json": modu(t), "설명": b"%PDF-1.4", "__MACOSX/._N.json": b"\0\5"})},
    "aihub-download": lambda t: {"download.tar": tarred(aihub(t))},
    "aihub-folder": lambda t: {nfd(name): data for name, data in aihub(t).items()},
    "aihub-web": lambda t: {"a.json": web_source(t)},
    "aihub-mrc": lambda t: {"a.json": dumps({"data": [{"paragraphs": each_line(text, "context")} for text in t]})},
    "aihub-summary": lambda t: {"a.json": dumps({"documents": [{"text": [each_line(x, "sentence")]} for x in t]})},
    "aihub-judgments": lambda t: {"a.zip": zipped({f"{i:07}.json": judgment(text) for i, text in enumerate(t)})},
    "aihub-books": lambda t: {"a.json": dumps({"totalcount": len(t), "data": rows(t)}, indent=4)},
}


def main() -> None:
    source, folder, *forms = sys.argv[1:]
    with open(source, encoding="utf-8") as lines:
        texts = [json.loads(line)["text"] for line in lines]
    for form in forms or FORMS:
        for name, data in FORMS[form](texts).items():
            path = Path(folder, form, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)


if __name__ == "__main__":
    main()
