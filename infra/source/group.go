package source

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// A Whole is a file in a folder or an archive, which may be stored in parts.
type Whole[T any] struct {
	Name    string
	Parts   []T
	NotData string // what it is, if its name says that it is not to be read
}

var partName = regexp.MustCompile(`^(.+)\.part(\d{1,18})$`)

// IsPart reports whether a name is that of a piece of a file, such as X.zip.part0.
func IsPart(name string) bool { return partName.MatchString(name) }

// Group joins parts, and marks what is not data. It keeps the order of files,
// and refuses a set of parts with a gap.
func Group[T any](files []T, describe func(T) (name string, size int64)) ([]Whole[T], error) {
	var wholes []Whole[T]
	inParts, joined, labelled := map[string]int{}, map[string]bool{}, map[string]bool{}
	for _, file := range files {
		name, _ := describe(file)
		if part := partName.FindStringSubmatch(name); part != nil {
			name = part[1]
			if i, seen := inParts[name]; seen {
				wholes[i].Parts = append(wholes[i].Parts, file)
				continue
			}
			inParts[name] = len(wholes)
		} else {
			joined[name] = true
		}
		wholes = append(wholes, Whole[T]{Name: name, Parts: []T{file}, NotData: notData(name)})
		if parent, is := aiHubFolder(name, "라벨링데이터"); is && notData(name) == "" {
			labelled[parent] = true
		}
	}
	for i, whole := range wholes {
		if parent, is := aiHubFolder(whole.Name, "원천데이터"); is && labelled[parent] {
			wholes[i].NotData = "AI-Hub source data, whose text is read from the labelled folder beside it"
		}
		switch first, _ := describe(whole.Parts[0]); {
		case first == whole.Name || wholes[i].NotData != "":
		case joined[whole.Name]:
			wholes[i].NotData = "the parts of a file that is also here whole"
		default:
			if err := orderParts(whole, describe); err != nil {
				return nil, err
			}
		}
	}
	return wholes, nil
}

// orderParts takes suffixes as AI-Hub's byte offsets, or as a count from 0 or 1.
func orderParts[T any](whole Whole[T], describe func(T) (string, int64)) error {
	suffix := func(part T) int64 {
		name, _ := describe(part)
		n, _ := strconv.ParseInt(partName.FindStringSubmatch(name)[2], 10, 64)
		return n
	}
	slices.SortFunc(whole.Parts, func(a, b T) int { return cmp.Compare(suffix(a), suffix(b)) })
	first, last := suffix(whole.Parts[0]), suffix(whole.Parts[len(whole.Parts)-1])
	next := int64(0)
	counted := first <= 1 && last < 1000
	if _, size := describe(whole.Parts[0]); counted && len(whole.Parts) > 1 {
		counted = suffix(whole.Parts[1]) < size // an offset cannot be
	}
	if counted {
		next = first
	}
	for _, part := range whole.Parts {
		if suffix(part) != next {
			name, _ := describe(part)
			return fmt.Errorf("%s.part%d is missing, or the part before it is cut short: the next one is %s", whole.Name, next, name)
		}
		if _, size := describe(part); counted {
			next++
		} else {
			next += size
		}
	}
	return nil
}

// aiHubFolder returns what comes before a folder such as "01.원천데이터" in a name.
func aiHubFolder(name, kind string) (parent string, is bool) {
	folders := strings.Split(norm.NFC.String(name), "/")
	i := slices.IndexFunc(folders[:len(folders)-1],
		func(folder string) bool { return strings.Contains(strings.ReplaceAll(folder, " ", ""), kind) })
	return strings.Join(folders[:max(i, 0)], "/"), i >= 0
}

var notDataNames = []struct {
	what    string
	pattern *regexp.Regexp
}{
	{"a hidden file", regexp.MustCompile(`(?i)(^|/)(\.[^/]|__MACOSX/|thumbs\.db$|desktop\.ini$)`)},
	{"a note", regexp.MustCompile(`(?i)(^|/)(readme|licen[sc]e)([_-]\w+)?((\.\w\w)?\.(md|txt|rst))?$`)},
	{
		"data set metadata",
		regexp.MustCompile(
			`(?i)(^|/)(_success|_metadata|_common_metadata|(dataset_infos?|dataset_dict|state|metadata|manifest)\.json|cache-\w+\.arrow)$|\.(md5|sha1|sha256|crc)$`),
	},
	{"a PDF", regexp.MustCompile(`(?i)\.pdf$`)},
	{"an office document", regexp.MustCompile(`(?i)\.(hwpx?|docx?|xlsx?|pptx?)$`)},
	{"an image, sound or video", regexp.MustCompile(`(?i)\.(png|jpe?g|gif|bmp|tiff?|svg|webp|wav|mp3|pcm|flac|mp4|avi)$`)},
}

func notData(name string) string {
	for _, kind := range notDataNames {
		if kind.pattern.MatchString(name) {
			return kind.what
		}
	}
	return ""
}
