package translate

import (
	"strings"

	"nuruk/infra/llm"
	"nuruk/pipeline/prose"
)

// read returns the translation in a reply, if it passes the checks.
func read(source string, reply llm.Reply, to string) (string, *prose.Rejection) {
	if rejected := prose.CheckFinish(source, reply); rejected != nil {
		return "", rejected
	}
	const opening, closing = "<translated>", "</translated>"
	openings, closings := indexAll(reply.Text, opening), indexAll(reply.Text, closing)
	if len(openings) == 0 || len(closings) != 1+len(indexAll(source, closing)) || closings[len(closings)-1] < openings[0] {
		return "", prose.Reject("form", "the reply is not one <translated>...</translated>")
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
