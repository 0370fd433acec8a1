package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	readability "codeberg.org/readeck/go-readability/v2"
	"golang.org/x/net/html"
	"golang.org/x/text/encoding/htmlindex"
)

// mainText returns a web page's, without its menus and the like.
func mainText(page []byte, contentType, address string) (string, error) {
	encoding := pageEncoding(page, contentType)
	if encoding == "" {
		return "", errors.New("its encoding is neither labelled rightly nor clear from its text")
	}
	decoded, _ := io.ReadAll(decoding(bytes.NewReader(page), encoding)) // a character that the crawler has cut is lost
	if isBinary(decoded) {
		return "", errors.New("its body is not text")
	}
	// Such bytes at the very end are a character that the crawler has cut.
	decoded = bytes.TrimRightFunc(bytes.TrimPrefix(decoded, []byte("\ufeff")), func(r rune) bool { return r == utf8.RuneError })
	document, err := html.Parse(bytes.NewReader(decoded))
	if err != nil {
		return "", err
	}
	base, _ := url.Parse(address)
	article, err := readability.FromDocument(document, base)
	if err != nil || article.Node == nil {
		return "", err
	}
	var text strings.Builder
	if err := article.RenderText(&text); err != nil {
		return "", err
	} else if strings.ContainsRune(text.String(), utf8.RuneError) { // which also finds bytes that are not UTF-8
		return "", fmt.Errorf("its text has bytes that are not valid in %s", encoding)
	}
	return strings.TrimSpace(text.String()), nil
}

var (
	charsetLabel = regexp.MustCompile(`(?i)charset\s*=\s*["']?\s*([\w:.-]+)`)
	doubleByte   = []string{"euc-kr", "gbk", "gb18030", "big5", "shift_jis", "euc-jp"}
)

// pageEncoding returns "" if it is not clear. A page's bytes count for more than its labels, which are often wrong.
func pageEncoding(page []byte, contentType string) string {
	switch {
	case bytes.HasPrefix(page, []byte("\xff\xfe")):
		return "utf-16le"
	case bytes.HasPrefix(page, []byte("\xfe\xff")):
		return "utf-16be"
	}
	words := wordsBeyondASCII(page)
	detected := detect(words)
	guessed := canonicalName(detected.Charset)
	if detected.Language == "Korean" {
		guessed = "euc-kr"
	}
	if guessed == "utf-8" || slices.Contains(doubleByte, guessed) && detected.Confidence > 0.9 {
		return guessed
	}
	var singleByte string
	for _, labelled := range []string{string(page[:min(len(page), 8192)]), contentType} {
		if found := charsetLabel.FindStringSubmatch(labelled); found != nil {
			if name := canonicalName(found[1]); slices.Contains(doubleByte, name) {
				if name == "euc-kr" && mostlyRareSyllables(words) {
					continue
				}
				return name
			} else if !strings.HasPrefix(name, "utf-") {
				singleByte = cmp.Or(singleByte, name)
			}
		}
	}
	// Servers say Latin-1 by default, and any bytes are valid in it. But Western words are mostly ASCII.
	isWestern := !bytes.Contains(bytes.Map(markBeyondASCII, page[:min(len(page), 64<<10)]), []byte("#####"))
	switch {
	case slices.Contains(doubleByte, guessed) && !isWestern:
		return guessed
	case singleByte == "windows-1252" && !isWestern:
		return ""
	case singleByte == "" && isWestern:
		return "windows-1252"
	}
	return singleByte
}

// mostlyRareSyllables reports words that in CP949 would be outside EUC-KR, as Japanese in Shift JIS is and Korean never is.
func mostlyRareSyllables(words []byte) bool {
	rare := 0
	for _, b := range words {
		if b >= utf8.RuneSelf && b < 0xa1 {
			rare++
		}
	}
	return 5*rare > len(words)
}

func markBeyondASCII(r rune) rune {
	if r >= utf8.RuneSelf {
		return '#'
	}
	return ' '
}

// canonicalName returns the name that browsers know an encoding by, or "".
func canonicalName(label string) string {
	if strings.EqualFold(label, "cp949") || strings.EqualFold(label, "ms949") {
		return "euc-kr"
	}
	encoding, err := htmlindex.Get(label)
	if err != nil {
		return ""
	}
	name, _ := htmlindex.Name(encoding) // it has just been found by one
	return name
}
