package format_test

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"strings"
	"testing"

	"nuruk/schemas/run"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/japanese"
)

const story = "누룩은 곡물에 곰팡이를 띄워 만든 발효제로, 술을 빚을 때 녹말을 당으로 바꾼다."

func page(head, text string) string {
	return "<html><head>" + head + "</head><body><p>" + text + "</p></body></html>"
}

func compressed[W io.WriteCloser](open func(io.Writer) W, plain string) string {
	var out bytes.Buffer
	w := open(&out)
	must(io.WriteString(w, plain))
	must(0, w.Close())
	return out.String()
}

// responses maps each to the text that it gives, or to "!1" if it is a bad page.
func responses() map[string]string {
	const ok = "HTTP/1.1 200 OK\r\nContent-Type: text/html"
	plain := page("", story)
	coded := func(label, body string) string { return ok + "\r\nContent-Encoding: " + label + "\r\n\r\n" + body }
	labelled := func(label, body string) string { return ok + "; charset=" + label + "\r\n\r\n" + body }
	zipped := compressed(gzip.NewWriter, plain)
	const tokyo = "東京の米は昔から酒造りに使われてきました。今でもたくさんの蔵があります。"
	return map[string]string{
		coded("br", compressed(brotli.NewWriter, plain)):                                                            story,
		coded("deflate", compressed(zlib.NewWriter, plain)):                                                         story,
		coded("deflate", compressed(func(w io.Writer) *flate.Writer { return must(flate.NewWriter(w, 9)) }, plain)): story,
		coded("zstd", compressed(func(w io.Writer) *zstd.Encoder { return must(zstd.NewWriter(w)) }, plain)):        story,
		coded("x-gzip", zipped+"\n<!-- cached -->"):                                                                 story,
		coded("none", zipped):                     story,
		coded("gzip", plain):                      story,
		coded("br", plain):                        story,
		coded("gzip", zipped[:12]+"\xff\xff\xff"): "!1",
		coded("", compressed(brotli.NewWriter, strings.Repeat("\x01\x02", 99)+plain)+"\x00\x01\x02\x03\x04\x05\x06"): "!1",
		fmt.Sprintf("%s\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", ok, len(zipped), zipped):        story,
		ok + "\r\nTransfer-Encoding: chunked\r\n\r\n" + plain:                                                        story,
		ok + "\r\nContent-Length: 9\r\nno colon here\r\n\r\n" + plain:                                                story,
		"HTTP/2 200\nserver: a\n\n" + plain:                                                                          story,
		"HTTP/1.1 100 Continue\r\n\r\n" + coded("", plain):                                                           story,
		plain: "!1",

		labelled("euc-kr", plain):            story,
		labelled("utf-8", cp949(plain)):      story,
		labelled("ISO-8859-1", cp949(plain)): story,
		labelled("unicode", plain):           story,
		labelled("ks_c_5601-1987", cp949(page("", "大韓民國은 民主共和國이다"))):                        "大韓民國은 民主共和國이다",
		labelled("utf-8", page("<title>누\xeb\xa3</title>", story)):                          story,
		labelled("euc-kr", page("<title>\xb4\xa9\xb7</title>", cp949(story))):               story,
		labelled("utf-8", "<p>"+story+"\xeb\xa3"):                                           story,
		labelled("utf-8", page("", story+"\xeb\xa3 끝")):                                     "!1",
		labelled("euc-kr", must(japanese.ShiftJIS.NewEncoder().String(page("", tokyo)))):    "!1",
		labelled("shift_jis", must(japanese.ShiftJIS.NewEncoder().String(page("", tokyo)))): tokyo,
		labelled("iso-8859-1", page("", "The caf\xe9 is closed.")):                          "The café is closed.",
		labelled("iso-8859-1", cp949(page("", "大韓民國"))):                                     "!1",
	}
}

func TestAPageIsReadRightlyOrDropped(t *testing.T) {
	for block, want := range responses() {
		got, err := read("a.warc", response(block), run.Reading{})
		require.NoError(t, err)
		assert.Equal(t, want, got, "%q", block)
	}
}

// FuzzResponse holds any response to this: it never fails its file.
func FuzzResponse(f *testing.F) {
	for block := range responses() {
		f.Add([]byte(block))
	}
	f.Fuzz(func(t *testing.T, block []byte) {
		got, err := texts(t, "a.warc", []byte(response(string(block))), run.Reading{}, run.Slice{})
		require.NoError(t, err)
		require.Len(t, got, 1)
	})
}
