package bpe

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// A splitter is one pre-tokenizer: it cuts text into pieces that merge apart.
// atStart says that the text is the very start of its document.
type splitter func(text string, atStart bool) []string

// A finder reports each match in text, in order and without overlap.
type finder func(text string, found func(start, end int))

type preTokenizer struct {
	Type     string         `json:"type"`
	Sequence []preTokenizer `json:"pretokenizers"`

	Pattern  pattern `json:"pattern"`
	Behavior string  `json:"behavior"`
	Invert   bool    `json:"invert"`

	IndividualDigits bool `json:"individual_digits"`

	AddPrefixSpace *bool `json:"add_prefix_space"`
	UseRegex       *bool `json:"use_regex"`

	Replacement   string `json:"replacement"`
	PrependScheme string `json:"prepend_scheme"`
	Split         *bool  `json:"split"`
}

func (p preTokenizer) flatten() []preTokenizer {
	if p.Type != "Sequence" {
		return []preTokenizer{p}
	}
	var steps []preTokenizer
	for _, step := range p.Sequence {
		steps = append(steps, step.flatten()...)
	}
	return steps
}

// compile returns the splitters, and the scanner that follows them if the last
// cut is by a known pattern.
func (p preTokenizer) compile() (splitters []splitter, last *scanner, err error) {
	steps := p.flatten()
	add := func(split splitter, fast *scanner) { splitters, last = append(splitters, split), fast }
	for i, step := range steps {
		switch step.Type {
		case "Digits":
			behavior := "Contiguous"
			if step.IndividualDigits {
				behavior = "Isolated"
			}
			add(cutter(loadClasses().findDigits, behavior, false), nil)
		case "Split":
			split, fast, err := step.compileSplit()
			if err != nil {
				return nil, nil, err
			}
			add(split, fast)
		case "Metaspace":
			split, err := step.compileMetaspace()
			if err != nil {
				return nil, nil, err
			}
			add(split, nil)
		case "ByteLevel":
			if i != len(steps)-1 {
				return nil, nil, fmt.Errorf("pre-tokenizer %s after ByteLevel is not supported", steps[i+1].Type)
			}
			if step.AddPrefixSpace != nil && *step.AddPrefixSpace {
				add(prefixSpace, nil)
			}
			if step.UseRegex == nil || *step.UseRegex {
				return splitters, scannerFor(gpt2Pattern), nil
			}
			if last != nil {
				splitters = splitters[:len(splitters)-1]
			}
			return splitters, last, nil
		case "":
		default:
			return nil, nil, fmt.Errorf("pre-tokenizer %s is not supported", step.Type)
		}
	}
	return splitters, nil, nil
}

func (p preTokenizer) isByteLevel() bool {
	return slices.ContainsFunc(p.flatten(), func(step preTokenizer) bool { return step.Type == "ByteLevel" })
}

// prependsAfterCutting reports a Metaspace that has to know which of another pre-tokenizer's pieces start the document.
// After a normalizer, several may.
func (p preTokenizer) prependsAfterCutting() bool {
	return slices.IndexFunc(p.flatten(), func(step preTokenizer) bool { return step.PrependScheme == "first" }) > 0
}

// compileMetaspace returns the splitter that writes spaces as SentencePiece does.
func (p preTokenizer) compileMetaspace() (splitter, error) {
	scheme, mark := cmp.Or(p.PrependScheme, "always"), p.Replacement
	if p.AddPrefixSpace != nil && !*p.AddPrefixSpace { // as older files say it
		scheme = "never"
	}
	if !slices.Contains([]string{"always", "first", "never"}, scheme) || utf8.RuneCountInString(mark) != 1 {
		return nil, fmt.Errorf("a Metaspace with the replacement %q and the prepend_scheme %q is not supported", mark, scheme)
	}
	cut := cutter(findString(mark), "MergedWithNext", false)
	return func(text string, atStart bool) []string {
		text = strings.ReplaceAll(text, " ", mark)
		if (scheme == "always" || scheme == "first" && atStart) && !strings.HasPrefix(text, mark) {
			text = mark + text
		}
		if p.Split != nil && !*p.Split {
			return []string{text}
		}
		return cut(text, atStart)
	}, nil
}

// compileSplit also returns a scanner that makes the same cuts, if there is one.
func (p preTokenizer) compileSplit() (splitter, *scanner, error) {
	switch p.Behavior {
	case "Removed", "Isolated", "Contiguous", "MergedWithPrevious", "MergedWithNext":
	default:
		return nil, nil, fmt.Errorf("split behavior %q is not supported", p.Behavior)
	}
	find, err := p.Pattern.compile()
	if err != nil {
		return nil, nil, err
	}
	var fast *scanner
	if p.Behavior == "Isolated" || p.Behavior == "Removed" && p.Invert {
		fast = scannerFor(p.Pattern.Regex)
	}
	return cutter(find, p.Behavior, p.Invert), fast, nil
}

// cutter returns a splitter that treats matches as delimiters or, inverted,
// what lies between them.
func cutter(find finder, behavior string, invert bool) splitter {
	return func(text string, _ bool) []string {
		var pieces []string
		var pieceStart, done int
		var started, afterDelimiter bool
		span := func(end int, delimiter bool) {
			joins := started && (behavior == "Contiguous" && delimiter == afterDelimiter ||
				behavior == "MergedWithPrevious" && delimiter && !afterDelimiter ||
				behavior == "MergedWithNext" && !delimiter && afterDelimiter)
			switch {
			case joins:
				pieces[len(pieces)-1] = text[pieceStart:end]
			case behavior != "Removed" || !delimiter:
				pieces, pieceStart = append(pieces, text[done:end]), done
			}
			done, started, afterDelimiter = end, true, delimiter
		}
		find(text, func(start, end int) {
			if start > done {
				span(start, invert)
			}
			span(end, !invert)
		})
		if done < len(text) {
			span(len(text), invert)
		}
		return pieces
	}
}

func prefixSpace(text string, _ bool) []string {
	if text[0] != ' ' {
		text = " " + text
	}
	return []string{text}
}

func findString(needle string) finder {
	return func(text string, found func(start, end int)) {
		for i := 0; ; {
			n := strings.Index(text[i:], needle)
			if n < 0 {
				return
			}
			found(i+n, i+n+len(needle))
			i += n + len(needle)
		}
	}
}

func (t *classTable) findDigits(text string, found func(start, end int)) {
	for i := 0; i < len(text); {
		c, size := t.at(text, i)
		if c&digit != 0 {
			found(i, i+size)
		}
		i += size
	}
}
