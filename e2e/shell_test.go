package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestHelpVersionAndCompletion(t *testing.T) {
	p := newProject(t)
	require.Contains(t, p.fails(2), "Usage: nuruk <command>")
	require.Equal(t, p.ok("trace", "--help"), p.ok("help", "trace"))
	require.Contains(t, p.fails(2, "trace", "--tokn"), "see nuruk trace --help")
	require.Regexp(t, `^nuruk \S+, go1\.\d+`, p.ok("version"))
	require.Equal(t, p.ok("version"), p.ok("--version"))

	p.standIn("nuruk", "#!/bin/sh\nexec '"+p.binary+"' \"$@\"\n")
	for line, want := range map[string]string{
		"d": "doctor diagnose dashboard", "report f": "funnel failures", "report --h": "--help --html", "serve pack t": "translate tokenize train-launch",
		"submit --upload a": "auto always", "run rec": "", "run --out ''": "", "sup": "",
	} {
		bash := exec.CommandContext(t.Context(), "bash", "-ec", "source <(nuruk completion bash); COMP_WORDS=(nuruk "+line+`); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _nuruk; echo "${COMPREPLY[@]}"`)
		bash.Env = p.env
		out, err := bash.CombinedOutput()
		require.NoError(t, err, string(out))
		require.Equal(t, want, strings.TrimSpace(string(out)), line)
	}
}
