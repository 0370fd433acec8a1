package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/pipeline/testbed"
)

func TestAnotherUserOfTheMachineSeesNothing(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("curl"); err != nil || os.Geteuid() != 0 {
		testbed.Missing(t, "needs curl, and root to act as another user")
	}
	p := newSmallProject(t)
	address := p.holdServers()
	p.run()
	status := func(user uint32) string {
		curl := exec.CommandContext(t.Context(), "curl", "--silent", "--noproxy", "*", "--output", os.DevNull, "--write-out", "%{http_code}", address+"/runs/test-1/documents")
		curl.Dir, curl.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
		code, err := curl.Output()
		require.NoError(t, err)
		return string(code)
	}
	const nobody = 65534
	require.Equal(t, []string{"200", "403"}, []string{status(0), status(nobody)})

	p.write("recipe.yaml", p.read("recipe.yaml")+"\ntrain: {model: qwen3-tiny, steps: 1, workdir: scratch/work}")
	p.ok("check", "recipe.yaml")
	for _, folder := range []string{".nuruk", "out", "scratch/work"} {
		info, err := os.Stat(p.path(folder))
		require.NoError(t, err)
		require.Zero(t, info.Mode().Perm()&0o077, folder)
	}
}

func TestPersonalDataOfDroppedDocumentsIsMaskedWhereverItIsShown(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	dashboard := p.holdServers()
	const kept = "누룩을 사려는 사람은 010-2345-6789로 전화하면 된다."
	p.write("a.jsonl", jsonl(kept, kept, "010-2345-6789")+
		`{"text": "\uc804\ud654\n010-2345-6789", "broken": }`+"\n"+
		`{"text": "고르지 않은 글", "kind": "010-2345-6789", "id": "hong@mail.co.kr"}`+"\n")
	p.write("a.jsonl", strings.Replace(p.read("a.jsonl"), `{"text":`, `{"kind": "yes", "text":`, 4))
	p.recipe(`curate: {pii: mask, dedup: exact, filters: {min_length: 20}}
corpora: [{name: a, path: a.jsonl, metadata: kind, select: {field: kind, in: [yes]}, max_unreadable: 1}]`)
	require.Equal(t, map[string]int{"duplicate": 1, "length": 1, "unreadable": 1, "select": 1}, p.run().Corpora["a"].Dropped)

	_, page := ask(t, "GET", dashboard+"/runs/test-1/documents")
	_, api := ask(t, "GET", dashboard+"/api/runs/test-1/documents")
	shown := map[string]string{"dropped": p.read("out/dropped/a.jsonl"), "page": page, "api": api, "sample": p.ok("sample"), "sample's JSON": p.ok("sample", "--json")}
	for _, record := range []string{"a.jsonl:2", "a.jsonl:3", "hong@mail.co.kr"} {
		shown["trace of "+record] = p.ok("trace", "--doc", record, "--json")
	}
	for line := range strings.Lines(shown["dropped"]) {
		shown["raw"] += string(decode[struct{ Raw []byte }](t, line).Raw)
	}
	for where, text := range shown {
		require.Contains(t, text, "[PHONE]", where)
		require.NotRegexp(t, "2345-|hong", text, where)
	}
}

func TestAQueryReachesNoFile(t *testing.T) {
	t.Parallel()
	p := newSmallProject(t)
	p.holdServers()
	mine := filepath.Join(t.TempDir(), "mine.txt")
	require.NoError(t, os.WriteFile(mine, []byte("hush"), 0o600))
	for _, query := range []string{
		"SELECT 1 INTO OUTFILE '%s' TRUNCATE", "SHOW TABLES into/* */outfile '%s' APPEND", "SELECT 1; SELECT 2 INTO OUTFILE '%s' TRUNCATE",
		"SELECT file('%s')", "SELECT $$'$$, `file` /**/ ('%s')", "SELECT * APPLY file FROM (SELECT '%s')", "SELECT arrayMap(file, ['%s'])",
		"SELECT * FROM file('%s', LineAsString)", "SELECT * FROM url('file://%s', LineAsString)", "SELECT * FROM default.`%s`",
		"INSERT INTO FUNCTION file('%s', CSV) SELECT 1", "SELECT * FROM eval('SELECT fi' || 'le(''%s'')')",
	} {
		refused := p.wait(p.start("query", fmt.Sprintf(query, mine)), 1)
		require.NotContains(t, refused.stdout.String()+refused.stderr.String(), "hush", query)
		after, err := os.ReadFile(mine)
		require.NoError(t, err)
		require.Equal(t, "hush", string(after), query)
	}
	require.Equal(t, "INTO OUTFILE file(x)", p.query("SELECT 'INTO OUTFILE file(x)' AS file ORDER BY file;"), "text is only text")
}

func TestTextCannotSteerATerminalOrASpreadsheet(t *testing.T) {
	t.Parallel()
	const codes = "\x1b]0;title\a\u009b2J"
	server := testbed.NewScriptedLLM(t, func(testbed.Chat) testbed.Answer { return testbed.Answer{Status: http.StatusUnauthorized, Body: codes} })
	p := newLLMProject(t, server)
	p.holdServers()
	id, _ := json.Marshal(codes)
	p.write("a"+codes+".jsonl", fmt.Sprintf(`{"id": %s, "text": %[1]s}`, id))
	p.write("plain.yaml", fmt.Sprintf("name: plain\ntokenizer: %s\ncorpora: [{name: a, path: a*.jsonl}]", smallTokenizer))
	p.write("log.txt", "RuntimeError: CUDA error: "+codes+"\n")
	p.ok("nodes", "exclude", "n1", "--reason", "=1+1"+codes)

	printed := map[string]string{"a failing run": p.fails(1, "run", "recipe.yaml")}
	for _, args := range [][]string{
		{"status"}, {"status", "--json"}, {"report"}, {"report", "decisions", "--csv"}, {"query", "SELECT error FROM runs"}, {"nodes"}, {"diagnose", "log.txt"},
	} {
		printed[strings.Join(args, " ")] = p.says(args...)
	}
	p.ok("run", "plain.yaml")
	printed["sample"], printed["sample --json"] = p.ok("sample"), p.ok("sample", "--json")
	for command, text := range printed {
		require.Contains(t, text, "0;title", command)
		require.NotRegexp(t, `[\x1b\a\x{9b}]`, text, command)
	}
	require.Equal(t, codes, decode[[]struct{ Text string }](t, printed["sample --json"])[0].Text, "JSON loses nothing")

	const cells = `SELECT '=1+1' AS "@a", -1 AS b, 'say "-" twice' AS c, '' AS d, '"=' AS e`
	const inert = `"'=1+1",-1,"say ""-"" twice","","""="` + "\n"
	require.Equal(t, inert, p.ok("query", "--format", "CSV", cells))
	require.Equal(t, `"'@a","b","c","d","e"`+"\n"+inert, p.ok("query", "--csv", cells))
	require.Contains(t, printed["report decisions --csv"], "'=1+1")
}
