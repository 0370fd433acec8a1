package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"nuruk/infra/python"
	"nuruk/pipeline/testbed"
)

// planted is in every secret that the test makes up.
const planted = "hush4hush"

// requireNoneUnder reads each file as it is, decompressed, and with its base64 decoded.
func requireNoneUnder(t *testing.T, dir string, secrets *regexp.Regexp, except ...string) (files int) {
	unzstd, err := zstd.NewReader(nil)
	require.NoError(t, err)
	defer unzstd.Close()
	encoded := regexp.MustCompile(`"[A-Za-z0-9+/]{40,}=*"`)
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || slices.Contains(except, entry.Name()) {
			return nil //nolint:nilerr // ClickHouse moves its files about
		}
		data, _ := os.ReadFile(path)
		decoded, _ := unzstd.DecodeAll(data, nil)
		if strings.HasSuffix(path, ".json") {
			for _, text := range encoded.FindAll(data, -1) {
				decoded, _ = base64.StdEncoding.AppendDecode(decoded, bytes.Trim(text, `"`))
			}
		}
		require.Empty(t, secrets.FindString(string(data)+string(decoded)), path)
		files++
		return nil
	}))
	return files
}

func TestNoSecretIsStoredOrShown(t *testing.T) {
	t.Parallel()
	testbed.Python(t, python.Torch())
	var asked sync.Map
	llm := testbed.NewScriptedLLM(t, func(chat testbed.Chat) testbed.Answer {
		key := chat.Header.Get("Authorization")
		switch n, scoring, is := lessonIn(chat); {
		case is && !scoring && n == 0:
			return testbed.Answer{Body: `{"error": "bad key ` + key + `"}`}
		case is && !scoring && n == 1:
			return testbed.Answer{Content: "The key " + key + " is over its quota."}
		case is && !scoring && n == 2:
			return testbed.Answer{Status: http.StatusForbidden, Body: key}
		}
		return script(chat)
	})
	p, bed := newLLMProject(t, llm), testbed.Start(t)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch name := path.Base(r.URL.Path); {
		case !strings.Contains(r.URL.String()+r.Header.Get("Authorization"), planted):
			http.Error(w, "not signed", http.StatusForbidden)
		case name == "tokenizer.json":
			http.ServeFile(w, r, smallTokenizer)
		case name == "questions.jsonl":
			fmt.Fprint(w, `{"question": "Which mould turns the starch of steamed rice into sugar while makgeolli is being brewed?"}`)
		case strings.HasSuffix(name, ".jsonl"):
			fmt.Fprint(w, jsonl(numbered(name+" has a text with the number %d.", 5)...))
		default:
			asked.Store(r.Method, true)
			http.NotFound(w, r)
		}
	}))
	defer web.Close()
	p.env = append(p.env, "NURUK_NATS_URL="+bed.NATS, "NURUK_S3_URL="+bed.S3, "NURUK_CLICKHOUSE_URL="+bed.ClickHouse,
		"HF_ENDPOINT="+web.URL, "NURUK_WEBHOOK_URL="+web.URL+"/"+planted+"/hook", "OTEL_EXPORTER_OTLP_HEADERS=key="+planted,
		"HF_PROXY=http://me:"+planted+"@proxy", "OMP_NUM_THREADS=1")
	for _, name := range []string{"NURUK_LLM_API_KEY", "NURUK_DASHBOARD_TOKEN", "NURUK_SECRET_KEY", "HF_TOKEN", "AWS_SECRET_ACCESS_KEY", "WANDB_APIKEY", "NCCL_LICENCE"} {
		p.env = append(p.env, name+"="+planted+"/"+name)
	}
	p.write("recipe.yaml", strings.Replace(p.read("recipe.yaml"), smallTokenizer, "nuruk-tests/gated", 1)+fmt.Sprintf(`
  - {name: signed, path: "%s/signed.jsonl?X-Amz-Signature=%s&own=%[2]s"}
curate: {decontaminate: ["%[1]s/questions.jsonl?sig=%[2]s"]}
train: {model: qwen3-tiny, steps: 2, seq_len: 8, global_batch: 1, secrets: [WANDB_APIKEY, NCCL_LICENCE], env: {PLAIN: not-for-the-history}}`, web.URL, planted))

	var printed strings.Builder
	for _, refused := range []string{"WANDB_APIKEY: %s", "PGPASSWORD: %s", "https_proxy: 'http://me:%s@proxy:3128'", "DATABASE: 'host=db password=%s'"} {
		p.write("refused.yaml", strings.Replace(p.read("recipe.yaml"), "PLAIN: not-for-the-history", fmt.Sprintf(refused, planted), 1))
		printed.WriteString(p.fails(2, "run", "refused.yaml"))
	}
	running := p.start("run", "recipe.yaml")
	p.waitFor("the job to have its secret", func() bool {
		return strings.Contains(strings.Join(p.environments("train.py"), ""), "WANDB_APIKEY="+planted)
	})
	p.wait(running, 0)
	up := p.start("up", "--allow", web.URL)
	p.waitFor("nuruk up", func() bool { return up.stdout.String() != "" })
	published := p.waitForEnd(strings.TrimSpace(p.ok("corpus", "add", "test", "news", web.URL+"/news.jsonl?Signature="+planted)))
	require.Equal(t, []int{5, 5}, []int{published.Corpora["signed"].Kept, published.Corpora["news"].Kept})
	p.signal(up, syscall.SIGINT)
	p.wait(up, 0)
	fmt.Fprint(&printed, &running.stdout, &running.stderr, &up.stdout, &up.stderr)
	for _, args := range [][]string{
		{"nodes", "exclude", "n1"}, {"check", "recipe.yaml", "--json"}, {"doctor", "recipe.yaml"}, {"status", "--json"}, {"sample", "--json", "-n", "20"},
		{"verify", "test-1"}, {"report", "--html", "test-1"}, {"query", "SELECT * FROM events"},
	} {
		printed.WriteString(p.says(args...))
	}
	_, told := asked.Load(http.MethodPost)
	require.True(t, told, "the webhook")

	secrets := planted
	for _, server := range []string{bed.NATS, bed.S3, bed.ClickHouse} {
		secrets += "|" + regexp.MustCompile(`:(\w+)@`).FindStringSubmatch(server)[1]
	}
	anySecret := regexp.MustCompile(secrets)
	require.Empty(t, anySecret.FindString(printed.String()))
	require.NotContains(t, printed.String(), "not-for-the-history")
	require.Contains(t, printed.String(), "Bearer [key]")
	require.Greater(t, requireNoneUnder(t, p.dir, anySecret, "recipe.yaml", "refused.yaml"), 20)
	require.Greater(t, requireNoneUnder(t, bed.Home, anySecret, "servers.json"), 100)
}

func TestWorkersWithAnotherKeyGetASignedSourceThroughTheStore(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.outside()
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, jsonl("서명된 주소의 글")) }))
	defer web.Close()
	p.recipe(`corpora: [{name: a, path: "%s/a.jsonl?Signature=first"}]`, web.URL)
	p.serve("plan", "ingest", "tokenize", "pack", "recovery", "recorder")
	p.env = append(p.env, "NURUK_SECRET_KEY=another")
	require.Contains(t, p.says("submit", "recipe.yaml"), "uploading a")
	p.exported("test-1")
	p.edit("first", "second")
	require.Regexp(t, `a +1 .* built`, p.ok("check", "recipe.yaml"), "a new signature has nothing read again")
}
