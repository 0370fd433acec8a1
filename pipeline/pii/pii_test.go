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

func TestMissesAndFalseHitsOnSamples(t *testing.T) {
	samples, err := os.ReadFile("testdata/samples.txt")
	require.NoError(t, err)
	marked := regexp.MustCompile(`\{(\w+):([^}]+)\}`)
	var missed, wrong []string
	all := 0
	for _, line := range strings.Split(string(samples), "\n")[1:] {
		text, want := marked.ReplaceAllString(line, "$2"), marked.FindAllString(line, -1)
		all += len(want)
		for _, span := range pii.Find(text) {
			found := "{" + span.Kind + ":" + text[span.From:span.To] + "}"
			if i := slices.Index(want, found); i >= 0 {
				want = slices.Delete(want, i, i+1)
			} else {
				wrong = append(wrong, found)
			}
		}
		missed = append(missed, want...)
	}
	t.Logf("%d of %d are missed", len(missed), all)
	assert.Empty(t, wrong)
	assert.Equal(t, []string{
		"{phone:０１０-１２３４-５６７８}", "{phone:공일공-1234-5678}", "{card:5365-10**-****-1234}", "{account:1002-123-456789}", "{email:bori (at) example.com}",
	}, missed, "the manual lists these forms")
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
	assert.ElementsMatch(t, []string{pii.IP, pii.Phone, pii.Email, pii.Email, pii.Email}, hits, "two of the addresses are ssh logins")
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
