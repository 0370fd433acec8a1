package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/pipeline/testbed"
)

func TestARunPassesOnMinIO(t *testing.T) {
	t.Parallel()
	p := newSmallProject(t)
	p.env = append(p.env, "NURUK_S3_URL="+testbed.StartMinIO(t, testbed.NewerMinIO).String()+"/bucket/folder")
	p.holdServers()
	id := p.run().Run
	require.Contains(t, p.fails(1, "cancel", id), "has already ended: succeeded")
	p.ok("gc", "--grace", "0s")
	p.ok("verify")
	require.Empty(t, p.computed(p.run()))
}

func TestAStoreWithoutConditionalWritesIsRefused(t *testing.T) {
	t.Parallel()
	p := newSmallProject(t)
	p.env = append(p.env, "NURUK_S3_URL="+testbed.StartMinIO(t, testbed.OlderMinIO).String())
	for _, command := range [][]string{{"run", "recipe.yaml"}, {"doctor", "recipe.yaml"}, {"cancel", "test-1"}, {"status"}, {"gc"}, {"serve", "plan"}} {
		refused := p.wait(p.start(command...), 1)
		require.Contains(t, refused.stderr.String()+refused.stdout.String(), "lacks conditional writes", command)
	}
}
