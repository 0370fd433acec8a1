package python

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPipsMirrorReachesUV(t *testing.T) {
	for _, name := range []string{"UV_DEFAULT_INDEX", "UV_INDEX", "UV_FIND_LINKS", "UV_INDEX_STRATEGY"} {
		t.Setenv(name, "")
	}
	t.Setenv("SSL_CERT_FILE", "/own.pem")
	wheels := t.TempDir()
	listed := ":env:.index-url='https://b.example/simple'\n" +
		"global.cert='/site.pem'\n" +
		"global.extra-index-url='\\nhttps://c.example\\nhttps://d.example'\n" +
		"global.find-links='/nowhere " + wheels + "'\n" +
		"global.index-url='https://a.example/simple'\n"
	require.Equal(t, []string{
		"UV_INDEX=https://c.example https://d.example",
		"UV_FIND_LINKS=" + wheels,
		"UV_DEFAULT_INDEX=https://a.example/simple",
		"UV_DEFAULT_INDEX=https://b.example/simple",
		"UV_INDEX_STRATEGY=unsafe-first-match",
	}, uvVariables(listed))
}
