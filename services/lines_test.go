package services_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/pipeline/lineage"
	"nuruk/pipeline/testbed"
)

func TestRepeatedLinesGoAndStructureStays(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	const notice = "이 글은 관리자가 일부를 고쳤습니다."
	const structure = "## 재료\n| 쌀 | 물 |\n|---|---|\n```\nprint hello\n```\nimport os\n* * *"
	var rows []row
	for i := range 4 {
		rows = append(rows, row{Text: fmt.Sprintf("%d번째 글이다.\n\n %s\n\n%s\n세 글에만 있는 줄 %d", i, notice, structure, i/3)})
		rows = append(rows, row{Text: "같은 글이 여러 번 나와도\n한 번으로 센다."})
	}
	p.write("a.jsonl", append(rows, row{ID: "bare", Text: notice}))
	_, results := p.runRecipe(p.parse("shard_size: 200\ncurate: {repeated_lines: 3}\ncorpora: [{name: a, path: a.jsonl}]"))
	require.Equal(t, map[string]int64{"repeated_lines": 4}, results.Corpora["a"].Removed)
	require.Equal(t, []row{{ID: "bare", Reason: "repeated_lines"}}, p.exported("dropped/a.jsonl"))
	require.Equal(t, row{ID: "6", Text: " " + notice, Reason: "repeated_lines"}, p.exported("removed/a.jsonl")[3])
	first := p.trace(results, "0")
	require.Equal(t, "0번째 글이다.\n\n"+structure+"\n세 글에만 있는 줄 0", first.Text)
	require.Equal(t, []lineage.Line{{Reason: "repeated_lines", Text: " " + notice}}, first.Removed)
}

// The notices are model-written.
func TestPlantedNoticesGoFromRealText(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads five real corpora")
	}
	t.Parallel()
	notices := []string{
		"[알림] 운영 원칙에 따라 본문의 일부가 숨김 처리되었습니다.", "※ 퍼 가실 때에는 출처를 꼭 밝혀 주세요", "이 글이 도움이 되었다면 추천을 눌러 주세요!",
		"Thanks for reading. Share this post with a friend.", "click here to join our mailing list",
	}
	p, random := newProject(t), rand.New(rand.NewPCG(1, 0))
	for _, name := range []string{"ko-wiki", "ko-d2l", "en-wiki", "math-gsm8k-train", "code-stackexchange-matheducators"} {
		var rows []row
		planted, size := 0, 0
		for _, text := range testbed.Texts(t, testbed.Shared(t, "corpus", name+".jsonl.gz"), "text") {
			size += len(text)
			if len(rows)%3 > 0 {
				notice := notices[len(rows)%len(notices)]
				text, planted = []string{notice + "\n" + text, text + "\n" + notice}[random.IntN(2)], planted+1
			}
			rows = append(rows, row{Text: text})
		}
		p.write("a.jsonl", rows)
		corpus := p.summarize(fmt.Sprintf("curate: {repeated_lines: %d}\ncorpora: [{name: a, path: a.jsonl}]", min(50, planted/6)))["a"]
		found, own := 0, 0
		for _, line := range p.exported("removed/a.jsonl") {
			if slices.Contains(notices, line.Text) {
				found++
			} else {
				own += len(line.Text)
			}
		}
		t.Logf("%s: %d of %d notices go, and %.3f%% of its own text", name, found, planted, 100*float64(own)/float64(size))
		require.GreaterOrEqual(t, 100*found, 99*planted, name)
		require.Less(t, 200*own, size, name)
		require.Zero(t, corpus.Dropped["repeated_lines"])
	}
}
