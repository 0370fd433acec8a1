package source_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/stretchr/testify/require"

	"nuruk/infra/disk"
	"nuruk/infra/source"
	"nuruk/infra/store"
	"nuruk/pipeline/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestLocal(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd [name]")
	require.NoError(t, os.Mkdir(dir, 0o700))
	testBackEnd(t, dir, func(name, content string) error { return disk.WriteBytes(filepath.Join(dir, name), []byte(content)) })
}

func TestS3(t *testing.T) {
	endpoint, err := url.Parse(testbed.Start(t).S3)
	require.NoError(t, err)
	secret, _ := endpoint.User.Password()
	t.Setenv("AWS_ENDPOINT_URL", "http://"+endpoint.Host)
	t.Setenv("AWS_ACCESS_KEY_ID", endpoint.User.Username())
	t.Setenv("AWS_SECRET_ACCESS_KEY", secret)
	client, err := store.NewClient(t.Context(), endpoint, "")
	require.NoError(t, err)
	testBackEnd(t, "s3://nuruk/raw", func(name, content string) error {
		_, err := client.PutObject(t.Context(), "nuruk", "raw/"+name, strings.NewReader(content), int64(len(content)), minio.PutObjectOptions{})
		return err
	})
}

// testBackEnd is what holds for every kind of source.
func testBackEnd(t *testing.T, root string, write func(name, content string) error) {
	for _, name := range []string{"web/b.jsonl", "web/a.jsonl", "web/깊은/c.jsonl", "web/d.txt", "web2/e.jsonl", "[1].jsonl", "x,web.jsonl"} {
		require.NoError(t, write(name, name))
	}
	for path, want := range map[string]string{
		"web/a.jsonl":    "a.jsonl",
		"[1].jsonl":      "[1].jsonl",
		"web":            "a.jsonl b.jsonl d.txt 깊은/c.jsonl",
		"web/":           "a.jsonl b.jsonl d.txt 깊은/c.jsonl",
		"web/*.jsonl":    "a.jsonl b.jsonl",
		"web/**/*.jsonl": "a.jsonl b.jsonl 깊은/c.jsonl",
		"x,w*":           "x,web.jsonl",
		"web?":           "web2/e.jsonl",
		"web/{a,d}.*":    "a.jsonl d.txt",
	} {
		files, err := source.List(t.Context(), root+"/"+path, "")
		require.NoError(t, err, path)
		var names []string
		for _, file := range files {
			names = append(names, file.Name)
			content, err := source.ReadAll(t.Context(), file)
			require.NoError(t, err)
			require.True(t, strings.HasSuffix(string(content), file.Name))
		}
		require.Equal(t, want, strings.Join(names, " "), path)
	}
	for _, path := range []string{"we", "web/*.parquet", "nowhere/a.jsonl"} {
		_, err := source.List(t.Context(), root+"/"+path, "")
		require.ErrorIs(t, err, source.ErrNoFile, path)
	}

	files, err := source.List(t.Context(), root+"/web/a.jsonl", "")
	require.NoError(t, err)
	require.NoError(t, write("web/a.jsonl", "another version"))
	_, err = source.ReadAll(t.Context(), files[0])
	require.ErrorIs(t, err, source.ErrChanged)
}

func TestGroup(t *testing.T) {
	names := strings.Fields("README.ko.md a.zip a.zip.part0 a.zip.part7 b.part1 b.part10 b.part2 b.part3 b.part4 b.part5 b.part6 b.part7 b.part8 b.part9 license.jsonl")
	wholes, err := source.Group(names, func(name string) (string, int64) { return name, 7 })
	require.NoError(t, err)
	var read []string
	for _, whole := range wholes {
		if whole.NotData == "" {
			read = append(read, whole.Parts[len(whole.Parts)-1])
		}
	}
	require.Equal(t, []string{"a.zip", "b.part10", "license.jsonl"}, read)
}

func TestASourceBucketMayBeInAnotherRegion(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Query().Has("location"):
			fmt.Fprint(w, "<LocationConstraint>us-west-2</LocationConstraint>")
		case strings.Contains(r.Header.Get("Authorization"), "/us-west-2/s3/"):
			fmt.Fprint(w, "<ListBucketResult><Contents><Key>a.jsonl</Key><Size>1</Size></Contents></ListBucketResult>")
		default:
			http.Error(w, "<Error><Code>AuthorizationHeaderMalformed</Code></Error>", http.StatusBadRequest)
		}
	}))
	defer server.Close()
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	t.Setenv("AWS_ACCESS_KEY_ID", "key")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	t.Setenv("AWS_REGION", "ap-northeast-2")
	files, err := source.List(t.Context(), "s3://raw/a.jsonl", "")
	require.NoError(t, err)
	require.Len(t, files, 1)
}
