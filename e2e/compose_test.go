package e2e

import (
	"flag"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"

	"nuruk/pipeline/testbed"
)

// A composed is a service of docker-compose.yml, as docker-compose reads it.
type composed struct {
	Image       string
	Build       *struct{}
	ShmSize     string `json:"shm_size"`
	Command     []string
	Environment map[string]string
	Deploy      struct{ Replicas int }
	Healthcheck struct{ Test []string }
	Volumes     []struct{ Type, Source, Target string }
	Ports       []struct {
		HostIP string `json:"host_ip"`
	}
}

func need(t *testing.T, program string) {
	if _, err := exec.LookPath(program); err != nil {
		testbed.Missing(t, "needs %s, which conda-forge has", program)
	}
}

func passwords() []string {
	return []string{"NATS_PASSWORD=1e5a", "NATS_PUBLISHER_PASSWORD=2b", "S3_PASSWORD=3c", "CLICKHOUSE_PASSWORD=4d"}
}

func composeConfig(t *testing.T, variables ...string) (string, error) {
	need(t, "docker-compose")
	cmd := exec.CommandContext(t.Context(), "docker-compose", "--file", "../docker-compose.yml", "--env-file", os.DevNull, "config", "--format", "json")
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}, variables...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func compose(t *testing.T, variables ...string) map[string]composed {
	out, err := composeConfig(t, append(passwords(), variables...)...)
	require.NoError(t, err, "docker-compose must be version 2 or later: %s", out)
	return decode[struct{ Services map[string]composed }](t, out).Services
}

func TestTheComposeFileIsPinnedAndClosed(t *testing.T) {
	services := compose(t, "COMPOSE_PROFILES=monitor,dashboard")
	require.Contains(t, services, "monitor")
	require.Contains(t, services, "dashboard")
	for name, service := range services {
		require.Regexp(t, `^nuruk:local$|:\d+\.\d+`, service.Image, name)
		require.NotEmpty(t, service.Healthcheck.Test, name)
		for _, port := range service.Ports {
			require.Equal(t, "127.0.0.1", port.HostIP, name)
		}
	}
	for _, password := range passwords() {
		name, _, _ := strings.Cut(password, "=")
		out, err := composeConfig(t, append(passwords(), name+"=")...)
		require.Error(t, err)
		require.Contains(t, out, name)
	}
}

func TestComposeBuildsOnceAndPassesTheSourcesVariables(t *testing.T) {
	given := []string{"AWS_ACCESS_KEY_ID=key", "AWS_ENDPOINT_URL=https://s3.example", "HF_ENDPOINT=https://hub.example"}
	services := compose(t, append(given, "NURUK_CA_FILE=/certs/ours.pem")...)
	for name, service := range services {
		require.Equal(t, name == "plan", service.Build != nil, name)
	}
	ingest := services["ingest"]
	for _, variable := range given {
		name, value, _ := strings.Cut(variable, "=")
		require.Equal(t, value, ingest.Environment[name])
	}
	require.Contains(t, ingest.Volumes, struct{ Type, Source, Target string }{"bind", "/certs/ours.pem", ingest.Environment["NURUK_CA_FILE"]})
	require.NotEmpty(t, services["train-launch"].ShmSize)
}

// natsServer is the argument that makes the test binary the program of that name.
const natsServer = "nats-server"

func beNATS(args []string) {
	options, err := server.ConfigureOptions(flag.NewFlagSet(natsServer, flag.ExitOnError), args, nil, nil, nil)
	if err != nil {
		server.PrintAndDie(err.Error())
	}
	s, err := server.NewServer(options)
	if err != nil {
		server.PrintAndDie(err.Error())
	}
	s.ConfigureLogger()
	s.Start()
	s.WaitForShutdown()
	os.Exit(0)
}
