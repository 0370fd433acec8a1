package translate

import (
	"strings"

	"nuruk/infra/llm"
)

// A reader checks replies to one request, and remembers the last, so that none is checked twice.
type reader struct {
	source, to string

	reply       llm.Reply
	translation string
	rejected    *rejection
}

func (r *reader) check(reply llm.Reply) (reason string) {
	if reply != r.reply {
		r.reply = reply
		r.translation, r.rejected = read(r.source, reply, r.to)
	}
	if r.rejected == nil {
		return ""
	}
	r.rejected.reply = reply.Text
	return r.rejected.reason
}

// read returns the translation in a reply, if it passes the checks.
func read(source string, reply llm.Reply, to string) (string, *rejection) {
	switch {
	case reply.Finish == llm.Unanswerable:
		return "", reject("unanswerable", "servers that answer other requests fail on this one")
	case reply.Finish == llm.Length && looping(source, reply.Text):
		return "", reject("loop", "the reply repeats itself until it runs out of tokens")
	case reply.Finish == llm.Length || reply.Finish == llm.Overflow:
		return "", reject(tooLong, "the request or the reply did not fit (%s)", reply.Finish)
	case reply.Finish != llm.Stop:
		return "", reject("unfinished", "the reply ended with %q", reply.Finish)
	}
	const opening, closing = "<translated>", "</translated>"
	openings, closings := indexAll(reply.Text, opening), indexAll(reply.Text, closing)
	if len(openings) == 0 || len(closings) != 1+len(indexAll(source, closing)) || closings[len(closings)-1] < openings[0] {
		return "", reject("form", "the reply is not one <translated>...</translated>")
	}
	translation := strings.TrimSpace(reply.Text[openings[0]+len(opening) : closings[len(closings)-1]])
	return translation, check(source, translation, to)
}

// indexAll returns where a tag is, in either letter case.
func indexAll(s, tag string) (places []int) {
	for at := range max(len(s)-len(tag)+1, 0) {
		if s[at] == '<' && strings.EqualFold(s[at:at+len(tag)], tag) {
			places = append(places, at)
		}
	}
	return places
}
