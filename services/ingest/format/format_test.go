package format_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"

	"nuruk/schemas/run"
	"nuruk/services/ingest/format"
)

// read describes each record: its text, "!" and its number if it is bad, or "~" if it is skipped.
func read(name, content string, reading run.Reading) (string, error) {
	var got []string
	file := format.File{Name: name, Size: int64(len(content)), Content: strings.NewReader(content)}
	err := format.Read(file, format.Options{Reading: reading}, func(record format.Record) error {
		switch {
		case record.Skipped != "":
			got = append(got, "~"+record.Source)
		case record.Err != nil:
			got = append(got, fmt.Sprint("!", record.Number))
		default:
			got = append(got, record.Text)
		}
		return nil
	})
	return strings.Join(got, "|"), err
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func cp949(s string) string { return must(korean.EUCKR.NewEncoder().String(s)) }

func zipped(namesAndContents ...string) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for i := 0; i < len(namesAndContents); i += 2 {
		must(io.WriteString(must(archive.Create(namesAndContents[i])), namesAndContents[i+1]))
	}
	must(0, archive.Close())
	return out.String()
}

func text(paths ...string) run.Reading { return run.Reading{Text: paths} }

type example struct {
	name, content, want string
	reading             run.Reading
}

func examples() []example {
	return []example{
		{name: "a.jsonl", content: "{\"text\":\"가\"}\noops\n[1]\n{\"text\":7}\n{\"x\":1}\n{\"text\":\"\xff\"}\n{\"text\":null}\n{\"TEXT\":\"나\"}", want: "가|!2|!3|!4|!5|!6||나"},
		{name: "a.jsonl", content: "{\"text\":\"a\",\"text\":\"b\"}\n{\"text\":\"\\ud800\"}\n{\"text\":\"NaN\",\"x\":NaN}\n", want: "!1|!2|NaN"},
		{name: "broken-first", content: "{\"text\": oops\n{\"text\":\"가\"}\r{\"text\":\"나\"}\r", want: "!1|가|나"},
		{name: "a.jsonl", content: "{\n  \"text\": \"가\"\n}\n{\n  \"text\": \"나\"\n}\n", want: "가|나"},
		{name: "a.jsonl", content: `{"id":"1","title":"제목","content":"가"}`, want: "가"},
		{name: "a.jsonl", content: `{"text":"가","data":[{"text":"인용"}]}`, want: "가"},
		{name: "a.jsonl", content: `{"q":"물음","a":"답"}`, reading: text("q", "a"), want: "물음\n답"},
		{name: "a.jsonl", content: `{"turns":[{"say":"가"},{"say":"나"}]}`, reading: text("$.turns[*].say"), want: "가\n나"},
		{name: "a.json", content: `{"turns":[{"say":"가"},{"say":"나"}]}`, reading: text("turns[].say"), want: "가|나"},
		{name: "a.json", content: `{"turns":[{"say":"가"},{"say":"나"}]}`, reading: run.Reading{Documents: "$", Text: []string{"turns[].say"}}, want: "가\n나"},
		{name: "a.json", content: `{"pages":{"b":{"body":"가"},"a":{"body":"나"}}}`, reading: run.Reading{Documents: "pages.*"}, want: "가|나"},
		{name: "a.json", content: `["가", "나"]`, want: "가|나"},
		{name: "a.json", content: "[{\"text\":\"가\"}, 7, {\"text\":\"\xff\"}, {\"text\":\"나\"}]", want: "가|!2|!3|나"},
		{name: "a.json", content: `{"id": "N", "document": []}`, want: "~a.json"},
		{name: "a.csv", content: "id,text\n1,12\" 판\n2,\"가\"나\n3,\"다\n\"\"라\"\"\"\n4,마,바\n,\n5,사,\n", want: "12\" 판|!3|다\n\"라\"|!5|사"},
		{name: "a.csv", content: "sep=;\r\n2026년 자료\r\n\r\nid; Text \r\n1;가, 나\r\n", want: "~a.csv|~a.csv|가, 나"},
		{name: "a.csv", content: "id, text\n1, 가\n2, \"나, 다\"\n", want: "가|나, 다"},
		{name: "a.json", content: `[{"x": -Infinity, "y": -1, "text": "\"NaN\\"}, {"x": NaN, "text": "나"}]`, want: `"NaN\|나`},
		{name: "a.csv", content: "text\n가\n", want: "가"},
		{name: "a.tsv", content: "id\ttext\n1\t\"안녕\" 하고 말했다\n2\t\"열린 따옴표\n3\t끝\"\n", want: "\"안녕\" 하고 말했다|\"열린 따옴표|끝\""},
		{name: "a.txt", content: "[속보] 글\n둘째, 줄\n", want: "[속보] 글\n둘째, 줄\n"},
		{name: "a.txt", content: "가\r\n\r\n나", reading: run.Reading{Format: "lines"}, want: "가|나"},
		{name: "late.jsonl", content: `{"text":"a"}` + strings.Repeat("\n", 2<<20) + cp949(`{"text":"늦게 나온 한글"}`), want: "a|늦게 나온 한글"},
		{name: "a.jsonl", content: cp949("{\"text\":\"멀쩡한 한글 문서입니다\"}\n") + "{\"text\":\"\xc7\xd1\xb1\"}\n", want: "멀쩡한 한글 문서입니다|!2"},
		{name: "western.txt", content: "It\x92s a caf\xe9", want: "!1"},
		{name: "western.txt", content: "It\x92s a caf\xe9", reading: run.Reading{Encoding: "windows-1252"}, want: "It’s a café"},
		{name: "chinese.txt", content: must(simplifiedchinese.GBK.NewEncoder().String("这是一段用于测试的中文文字，我们希望它不会被误读。")), want: "!1"},
		{name: "a.zip", content: zipped("b.json", `{"text": "가"`, cp949("가.json"), `{"text": "나"}`, "c.docx", "", "d", zipped("mimetype", "")), want: "!1|~a.zip/c.docx|~a.zip/d|나"},
		{name: "a.zip", content: zipped(cp949("설명서.pdf"), ""), want: "~a.zip/설명서.pdf"},
		{name: "Posts.xml", want: "제목\n\n물음\n\n좋은 답\n\nif a:\n    b\n\n그냥 답|외톨이", content: `<posts>
			<row Id="3" PostTypeId="2" ParentId="1" Score="1" Body="그냥 답"/><row Id="1" PostTypeId="1" Title="제목" Body="&lt;p&gt;물음&lt;/p&gt;"/>
			<row Id="4" PostTypeId="2" ParentId="9" Body="외톨이"/><row Id="6" PostTypeId="5" Body="태그"/>
			<row Id="5" PostTypeId="2" ParentId="1" Score="8" Body="&lt;p&gt;좋은 답&lt;/p&gt;&lt;pre&gt;if a:&#xA;    b&lt;/pre&gt;"/></posts>`},
		{name: "a.json", content: `{"document":[{"utterance":[{"form":"가","note":"웃음"},{"form":"나"}]}]}`, want: "가\n나"},
		{name: "a.json", content: `{"document":[{"sentence":[{"form":"가 나","word":[{"form":"가"}]}]}]}`, want: "가 나"},
		{name: "wiki_07", want: "밀\n\nR&D <밀>||쌀\n\n흰 쌀", content: "<doc id=\"1\" url=\"u\" title=\"밀\">\n밀\n\nR&amp;D &lt;밀&gt;\n</doc>\n" +
			"<doc id=\"2\" title=\"소맥\">\n소맥\n\n</doc>\n<doc id=\"3\" title=\"쌀\">\n쌀\n\n흰 쌀\n\n</doc>\n"},
		{name: "wiki.tokens", content: " \n = 밀 = \n \n 가 \n \n = = 역사 = = \n \n = 쌀 = \n \n 나 \n", want: "= 밀 = \n \n 가 \n \n = = 역사 = =|= 쌀 = \n \n 나"},
		{name: "a.jsonl", content: "```json\n// 메모\n{\"text\":\"가\"}\n```\n", want: "~a.jsonl|~a.jsonl|가|~a.jsonl"},
		{name: "a.csv", content: "```csv\nid,text\n1,가\n```", want: "~a.csv|가|~a.csv"},
		{name: "a.jsonl.gz", content: `{"text":"브라우저가 풀어 둔 파일"}`, want: "브라우저가 풀어 둔 파일"},
		{name: "a.md", content: "<!-- 머리말 -->\n<script>a</script>", want: "<!-- 머리말 -->\n<script>a</script>"},
		{name: "a.tsv", content: "id\ttext\n1\t가\n2\t\"나\"\n", want: "가|\"나\""},
		{name: "a.tsv", content: "id\ttext\n1\t가\n2\t\"나\"\n", reading: run.Reading{Quoting: new(true)}, want: "가|나"},
		{name: "a.tsv", content: "id\ttext\n1\t가\n2\t\"나, 다\"\n", want: "가|나, 다"},
		{name: "a.tsv", content: "\"id\"\t\"text\"\n1\t\"가\"\n2\t\"나\"\n", want: "가|나"},
		{name: "a.csv", content: "id,text\n1,\"가\n2,나\"\n", reading: run.Reading{Quoting: new(false)}, want: "\"가|나\""},
		{name: "a.warc", want: "가나다 라마바|~a.warc", content: response("HTTP/1.1 200 OK\r\n\r\n<p>"+cp949("가나다 라마바")) + response("HTTP/1.1 404 No\r\n\r\n")},
	}
}

func response(block string) string {
	return fmt.Sprintf("WARC/1.0\r\nWARC-Type: response\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n", len(block), block)
}

func TestRead(t *testing.T) {
	for _, e := range examples() {
		got, err := read(e.name, e.content, e.reading)
		require.NoError(t, err, "%.200s", e.content)
		assert.Equal(t, e.want, got, "%.200s", e.content)
	}
}

func TestItMakesNoDifferenceWhereTheFirstQuotationMarkIs(t *testing.T) {
	speech := []string{`"어서 오세요.`, "주인이 말했다.", `자리가 있습니다."`, `"고맙습니다."`}
	for _, before := range []int{0, 199, 5000, 80_000} {
		for _, quoted := range []bool{false, true} {
			texts := append(slices.Repeat([]string{"손님이 국을 먹었다."}, before), speech...)
			var table bytes.Buffer
			table.WriteString("id\ttext\n")
			for i, text := range texts {
				if quoted && strings.Contains(text, `"`) {
					text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
				}
				fmt.Fprintf(&table, "%d\t%s\n", i, text)
			}
			for name, content := range map[string]string{"a.tsv": table.String(), "a.zip": zipped("a.tsv", cp949(table.String()))} {
				got, err := read(name, content, run.Reading{})
				require.NoError(t, err)
				require.True(t, got == strings.Join(texts, "|"), "%s, %d rows before, quoted %v", name, before, quoted) //nolint:testifylint // too long to print
			}
		}
	}
}

func TestATextOfManyLinesGetsANotice(t *testing.T) {
	notice := func(content string, reading run.Reading) (notice string) {
		file := format.File{Name: "a.txt", Size: int64(len(content)), Content: strings.NewReader(content)}
		options := format.Options{Reading: reading, Found: func(form format.Form) { notice = form.Notice }}
		require.NoError(t, format.Read(file, options, func(format.Record) error { return nil }))
		return notice
	}
	const line = "한 줄에 문서 하나가 들어 있는 파일이다.\n"
	assert.Contains(t, notice(strings.Repeat(line, 2000), run.Reading{}), "set format: lines")
	assert.Empty(t, notice(strings.Repeat(line, 2000), run.Reading{Format: "text"}))
	assert.Empty(t, notice(strings.Repeat(line+line+"\n", 1000), run.Reading{}), "a book has paragraphs")
}

func TestRefusals(t *testing.T) {
	deep := "text"
	for range format.MaxLayers + 1 {
		deep = zipped("a", deep)
	}
	var bomb, long bytes.Buffer
	encoder, compressor := must(zstd.NewWriter(&bomb)), must(gzip.NewWriterLevel(&long, gzip.HuffmanOnly))
	must(io.WriteString(encoder, strings.Repeat(`{"text":"`+strings.Repeat("a", 1<<19)+"\"}\n", 140)))
	must(io.WriteString(compressor, `[{"text":"`+strings.Repeat("a", 2*format.MaxRecord)))
	must(0, encoder.Close())
	must(0, compressor.Close())

	for _, e := range []example{
		{name: "a.jsonl", content: `{"id":"1","q":"물음","a":"답"}`, want: "a.jsonl: it is not clear which field holds the text; set text to one or more of: q, a"},
		{name: "a.json", content: `{"text":"설명","rows":[{"text":"가"}]}`, want: "one or more of: text, rows[].text"},
		{name: "a.json", content: `{"rows":[{"text":"가"}]}`, reading: text("data[].text"), want: `there is no field "data[]"; there are: rows[].text`},
		{name: "unnamed", content: `[{"text":"가"},{"text":"나`, want: "cut off or corrupt: after document 1"},
		{name: "a.json", content: `[{"text":` + strings.Repeat("[", 20_000), reading: text("text"), want: "exceeded max depth"},
		{name: "a.csv", content: "1,첫째 글\n2,둘째 글\n", want: "no column is called text"},
		{name: "a.csv", content: "id,text,text\n1,가,나\n", want: `two columns are named "text"`},
		{name: "a.csv", content: "id,text\n1,\"가", want: "cut off or corrupt: row 2"},
		{name: "a.csv", content: "id,text\n1,가\n2", want: "cut off or corrupt: row 3"},
		{name: "a.wet", content: response("0123456789")[:60], want: "cut off or corrupt: record 1"},
		{name: "a.wet", content: "WARC/1.0\r\nContent-Length: 999999999999\r\n\r\n", want: "cut off or corrupt: record 1"},
		{name: "a.xml", content: "<?xml version='1.0'?><catalog/>", want: "only StackExchange's Posts.xml"},
		{name: "dump", content: "<mediawiki xmlns='x'><page/></mediawiki>", want: "run wikiextractor"},
		{name: "page", content: "\n<!-- saved -->\n<HTML><script>a</script>글", want: "it is a web page"},
		{name: "a.json", content: "```json\n[{\"text\":\"가\"}]\n```", want: "starts with a Markdown code fence"},
		{name: "a.json", content: `[{"text":"가"}, ]`, want: "a comma comes before a closing bracket"},
		{name: "a.htm", content: "<div>글</div>", want: "it is a web page"},
		{name: "wiki_00", content: "<doc id=\"1\" title=\"가\">\n가\n\n나", want: "ends inside the document at line 1"},
		{name: "a.txt", content: "a\x00b\x00c\x00d\x00", want: "set encoding: utf-16le"},
		{name: "a.zip", content: strings.ReplaceAll(zipped("a.txt", "글"), "\x08\x00\x08\x00", "\x08\x00\x09\x00"), want: "Deflate64"},
		{name: "a.tsv", content: "id\ttext\n1\t\"두\n줄\"\n2\t\"가\" 하고\n", want: "set quoting: true"},
		{name: "a.jsonl", content: `{"article":"제1조","clauses":["` + strings.Repeat("긴 조항 ", 20) + `"]}`, want: "one or more of: article, clauses[]"},
		{name: "a.jsonl", content: "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", want: "git lfs pull"},
		{name: "a.txt", content: "version https://git-lfs.github.com/spec/v1\r\nsize 9\r\n", reading: run.Reading{Format: "lines"}, want: "git lfs pull"},
		{name: "a.parquet", content: "Entry is missing", want: "it is plain text, and not the data"},
		{name: "a.jsonl", content: "Access to this data set is by request.\nAsk its owner.\n", want: "download the file again"},
		{name: "a.txt.gz", content: "Please log in first.", want: "download the file again"},
		{name: "a.csv", content: "<!DOCTYPE html>\n<title>Sign in</title>", want: "it is a web page, and not the data"},
		{name: "a.json", content: `{"error":"Invalid credentials"}`, want: "a server's error"},
		{name: "a.arrow", content: "<?xml version=\"1.0\"?>\n<Error><Code>AccessDenied</Code></Error>", want: "a server's error"},
		{name: "a.zip", content: zipped("a.bin", "\x00\x01\x02\x03\x04"), want: "a.zip/a.bin: it is neither text nor"},
		{name: "a.zip", content: strings.ReplaceAll(zipped("a.txt", "123456789"), "\x26\x39\xf4\xcb", "not!") /* its CRC */, want: "a.zip/a.txt: the file is cut off or corrupt"},
		{name: "a.jsonl.gz", want: "cut off or corrupt: it is empty"},
		{name: "a.zip", content: deep, want: "more than 8 layers"},
		{name: "a.zst", content: bomb.String(), want: "more than 500 times its size"},
		{name: "a.gz", content: long.String(), want: "larger than the limit of 64 MiB"},
	} {
		_, err := read(e.name, e.content, e.reading)
		assert.ErrorContains(t, err, e.want, e.want)
	}
}
