package filter

import (
	_ "embed"
	"regexp"
	"strings"
	"sync"
)

//go:embed boilerplate.txt
var boilerplateText string

type rule struct {
	cue     string
	pattern *regexp.Regexp
}

var boilerplate = sync.OnceValue(func() (rules []rule) {
	parts := strings.NewReplacer("NAME", `[가-힣]{2,4}`, "MAIL", `[\w.-]+@[\w.-]+`, "TITLE", `((선임|전문|수습|인턴|객원|사진) ?)?(기자|특파원)`)
	for line := range strings.Lines(boilerplateText) {
		if cue, pattern, is := strings.Cut(strings.TrimSuffix(line, "\n"), "\t"); is {
			rules = append(rules, rule{cue, regexp.MustCompile(parts.Replace(pattern))})
		}
	}
	return rules
})

// withoutBoilerplate leaves no empty line where it takes a whole one, and leaves fenced code alone.
func withoutBoilerplate(text string) (_ string, removed int) {
	var rules []rule
	for _, rule := range boilerplate() {
		if strings.Contains(text, rule.cue) {
			rules = append(rules, rule)
		}
	}
	if rules == nil {
		return text, 0
	}
	var kept []string
	inCode := false
	for line := range strings.SplitSeq(text, "\n") {
		before := removed
		inCode = inCode != strings.HasPrefix(line, "```")
		for _, rule := range rules {
			if inCode || !strings.Contains(line, rule.cue) {
				continue
			}
			if at := rule.pattern.FindStringIndex(line); at != nil {
				line, removed = line[:at[0]]+line[at[1]:], removed+1
			}
		}
		if line != "" || removed == before {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, "\n"), removed
}
