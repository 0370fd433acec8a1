package pii_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"nuruk/pipeline/pii"
	"nuruk/pipeline/testbed"
)

// A result lists the marked spans that were not masked, and the masked ones that were not marked.
type result struct {
	marked, cleanLines int
	missed, wrong      []string
}

// measure counts a span as masked only if it is found whole, as its kind.
func measure(t *testing.T, file string) (r result) {
	samples, err := os.ReadFile(file)
	require.NoError(t, err)
	marked := regexp.MustCompile(`\{(\w+):([^}]+)\}`)
	for _, line := range strings.Split(strings.TrimSpace(string(samples)), "\n")[1:] {
		text, want := marked.ReplaceAllString(line, "$2"), marked.FindAllString(line, -1)
		r.marked += len(want)
		if want == nil {
			r.cleanLines++
		}
		for _, span := range pii.Find(text) {
			found := "{" + span.Kind + ":" + text[span.From:span.To] + "}"
			if i := slices.Index(want, found); i >= 0 {
				want = slices.Delete(want, i, i+1)
			} else {
				r.wrong = append(r.wrong, found+" in "+line)
			}
		}
		for _, span := range want {
			r.missed = append(r.missed, span+" in "+line)
		}
	}
	return r
}

func TestTheSamplesThatTheRulesWereWrittenFor(t *testing.T) {
	r := measure(t, "testdata/samples.txt")
	assert.Empty(t, r.wrong)
	assert.Empty(t, r.missed)
}

// The rules must never be fitted to these samples, or the manual's figures would no longer say how they do on new text.
func TestSamplesThatTheRulesWereNotWrittenFor(t *testing.T) {
	r := measure(t, "testdata/blind.txt")
	t.Logf("%d of %d are missed, and there are %d false hits; %d lines have nothing to mask", len(r.missed), r.marked, len(r.wrong), r.cleanLines)
	assert.LessOrEqual(t, len(r.missed), 13)
	assert.LessOrEqual(t, len(r.wrong), 2)
	t.Logf("missed:\n%s\nfalse hits:\n%s", strings.Join(r.missed, "\n"), strings.Join(r.wrong, "\n"))
}

func TestHitsInRealText(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(testbed.Shared(t, "corpus"), "*.jsonl.gz"))
	var hits []string
	size := 0
	for _, file := range files {
		for _, text := range testbed.Texts(t, file, "text") {
			size += len(text)
			for _, span := range pii.Find(text) {
				hits = append(hits, span.Kind)
				t.Logf("%s %s: %q", filepath.Base(file), span.Kind, strings.ToValidUTF8(text[max(span.From-40, 0):min(span.To+20, len(text))], ""))
			}
		}
	}
	t.Logf("%d hits in %d bytes", len(hits), size)
	assert.ElementsMatch(t, []string{pii.IP, pii.Phone, pii.Phone, pii.Email, pii.Email, pii.Email, pii.Email}, hits, "three of the addresses are logins")
}

func TestTheTokenizersOwnPlaceholdersComeFirst(t *testing.T) {
	counts := map[string]int64{}
	placeholders := pii.Placeholders(func(token string) bool { return token == "#@전화번호@#" })
	require.Equal(t, "#@전화번호@#, [EMAIL], #@전화번호@#.", pii.Mask("010-1234-5678, a@example.com, 02-123-4567.", placeholders, counts))
	require.Equal(t, map[string]int64{pii.Phone: 2, pii.Email: 1}, counts)
	for _, text := range []string{"010 1234 5678.kim@example.com", "010 1234 5678.kim.01012345678@example.com"} {
		require.Equal(t, "#@전화번호@#[EMAIL]", pii.Mask(text, placeholders, counts), "an address that starts inside a number")
	}
}

func FuzzSpansAreInOrderAndWithinTheText(f *testing.F) {
	f.Add("010-1234-5678@example.com 2001:db8::1:2 (02) 123-4567 +82 10 1234 5678 은행 1-2-3")
	f.Fuzz(func(t *testing.T, text string) {
		done := 0
		for _, span := range pii.Find(text) {
			require.True(t, done <= span.From && span.From < span.To && span.To <= len(text))
			done = span.To
		}
	})
}
