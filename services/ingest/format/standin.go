package format

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
)

var (
	pointerFile = regexp.MustCompile(`^(version https://(git-lfs|hawser)\.github\.com/spec/|/annex/objects/)`)
	binaryName  = regexp.MustCompile(`(?i)\.(parquet|arrow|feather|zip|tar|tgz|warc|wet)$`)
	recordsName = regexp.MustCompile(`(?i)\.(jsonl|ndjson|json|csv|tsv)$`)
	// errorReply matches what a server says in JSON or XML when it refuses a download.
	errorReply = regexp.MustCompile(`(?i)^\{\s*"(errors?|detail|message|status|code)"\s*:|^(<\?xml[^>]*>\s*)?<Error>`)
	refusal    = regexp.MustCompile(`(?i)(sign|log)(ged|ed)?[ -]?in|unauthori|authenticat|credential|denied|restricted|` +
		`forbidden|gated|not found|expired|invalid (username|token)|too many requests|rate limit|로그인|권한`)
)

// pasted says what a line is, if people add it around data and no JSON starts so.
func pasted(line []byte) string {
	switch {
	case bytes.HasPrefix(line, []byte("```")):
		return "a Markdown code fence"
	case bytes.HasPrefix(line, []byte("//")), bytes.HasPrefix(line, []byte("#")):
		return "a comment"
	}
	return ""
}

// standIn refuses text that was saved in place of a data file, which would otherwise be packed or skipped as one record.
func standIn(s stream, format string) error {
	head := bytes.TrimSpace(s.head)
	isSmall := s.whole && len(head) <= 2048
	namedBinary, namedCompressed := binaryName.MatchString(s.name), compressedSuffix.MatchString(s.name)
	namedData := namedBinary || namedCompressed || recordsName.MatchString(s.name)
	isRecords := format == "jsonl" || format == "json"
	var what string
	switch {
	case len(head) == 0:
		return nil
	case isSmall && pointerFile.Match(head):
		return errors.New("it is a pointer file of Git LFS or git-annex, and not the data; run git lfs pull or git annex get in its clone")
	case namedData && startsAsHTML(head):
		what = "a web page"
	case isSmall && namedData && errorReply.Match(head) && refusal.Match(head) && len(firstLine(head)) == len(head),
		isSmall && namedData && bytes.Contains(head, []byte("<Error>")) && errorReply.Match(head):
		what = "a server's error"
	case isSmall && isRecords && namedData && !bytes.ContainsAny(head, "{["),
		isSmall && namedData && !isRecords && refusal.Match(head) && len(firstLine(head)) == len(head),
		// A browser may decompress what it downloads and keep the name, so only a short text is suspect there.
		format == "text" && (namedBinary || namedCompressed && isSmall && refusal.Match(head)):
		what = "plain text"
	default:
		return nil
	}
	return fmt.Errorf("it is %s, and not the data that its name says: %.100q; "+
		"if it is a sign-in page or a refusal, sign in or give a token, and download the file again", what, head)
}

var (
	htmlStart = regexp.MustCompile(`(?is)^(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)*<(!doctype html|html|head|body|meta|title|script)\b`)
	xmlStart  = regexp.MustCompile(`(?is)^(<!--.*?-->\s*)*<(\?xml|posts|mediawiki|[\w:]+\s[^<>]*xmlns)`)
)

func startsAsHTML(head []byte) bool { return htmlStart.Match(head[:min(len(head), 8192)]) }
