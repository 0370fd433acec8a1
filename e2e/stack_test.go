package e2e

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nuruk/infra/clock"
	"nuruk/infra/disk"
	"nuruk/infra/embedded"
)

// A container is a process that is started again whenever it ends.
type container struct {
	name, log string
	health    string // a URL
	process   atomic.Pointer[os.Process]
	deaths    atomic.Int64
}

// keepRunning starts a container, which ends with the test.
func (p *project) keepRunning(name string, env []string, program string, args ...string) *container {
	c := &container{name: name, log: p.path(filepath.Join("logs", name))}
	log, err := disk.Append(c.log)
	require.NoError(p.t, err)
	var running sync.WaitGroup
	running.Go(func() {
		defer log.Close()
		for live := true; live; live = clock.Sleep(p.t.Context(), 200*time.Millisecond) {
			cmd := exec.CommandContext(p.t.Context(), program, args...)
			cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = p.dir, env, log, log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
			if cmd.Start() == nil {
				c.process.Store(cmd.Process)
				_ = cmd.Wait()
			}
			c.deaths.Add(1)
		}
	})
	p.t.Cleanup(func() {
		running.Wait()
		if p.t.Failed() {
			text, _ := os.ReadFile(c.log)
			p.t.Logf("%s ended with:\n%s", name, text[max(len(text)-1500, 0):])
		}
	})
	return c
}

func (c *container) signal(signal syscall.Signal) {
	if process := c.process.Load(); process != nil {
		_ = process.Signal(signal) // it may be between lives
	}
}

// get returns the status and body, or the error.
func get(t *testing.T, url string) string {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	require.NoError(t, err)
	response, err := (&http.Client{Timeout: 10 * time.Second}).Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", string(body))
}

// A stack is docker-compose.yml without Docker. Each container is a process with the file's own command and environment,
// and a loopback address of its own. The services reach the servers through a proxy. chDB takes the place of
// ClickHouse's image, and a counter that of Jaeger's.
type stack struct {
	*project
	network    string
	addresses  map[string]string
	containers map[string]*container
	workers    []*container
	proxy      proxy
	history    atomic.Pointer[embedded.Client]
	traces     atomic.Int64
}

func startStack(p *project, variables ...string) *stack {
	need(p.t, "weed")
	s := &stack{project: p, network: fmt.Sprintf("127.%d.%d.", 1+os.Getpid()>>8%250, os.Getpid()%256), addresses: map[string]string{}, containers: map[string]*container{}}
	services := compose(p.t, variables...)
	var direct, proxied []string
	for name, port := range map[string]string{"nats-1": "4222", "nats-2": "4222", "nats-3": "4222", "seaweedfs": "8333", "clickhouse": "8123", "jaeger": "4318"} {
		front := s.address("to "+name) + ":" + port
		s.proxy.forward(p.t, listen(p.t, front), s.address(name)+":"+port)
		direct, proxied = append(direct, "@"+name+":", "@"+s.address(name)+":"), append(proxied, name+":"+port, front)
	}
	s.startHistory(services["clickhouse"].Environment)
	s.serve("jaeger", "4318", func(http.ResponseWriter, *http.Request) { s.traces.Add(1) })
	for name, service := range services {
		switch {
		case strings.HasPrefix(service.Image, "nats:"):
			s.run(name, service, direct, os.Args[0], natsServer)
		case strings.Contains(service.Image, "seaweedfs"):
			s.run(name, service, direct, "weed")
		}
	}
	s.waitUntilHealthy()
	for name, service := range services {
		for n := 0; service.Image == "nuruk:local" && n < max(service.Deploy.Replicas, 1); n++ {
			s.workers = append(s.workers, s.run(fmt.Sprint(name, "-", n+1), service, proxied, p.binary))
		}
	}
	for name, value := range services["plan"].Environment { // as for docker compose run plan
		if strings.HasPrefix(name, "NURUK_NATS_") || name == "NURUK_S3_URL" || name == "NURUK_CLICKHOUSE_URL" {
			p.env = append(p.env, name+"="+strings.NewReplacer(direct...).Replace(value))
		}
	}
	s.waitUntilHealthy()
	return s
}

func (s *stack) address(name string) string {
	if s.addresses[name] == "" {
		s.addresses[name] = fmt.Sprint(s.network, len(s.addresses)+1)
	}
	return s.addresses[name]
}

// run gives a container its address in place of its own two, and folders in place of its volumes.
func (s *stack) run(name string, service composed, hosts []string, program string, args ...string) *container {
	replacements := append([]string{"0.0.0.0", s.address(name), "127.0.0.1", s.address(name)}, hosts...)
	for _, volume := range service.Volumes {
		if volume.Type == "volume" {
			volume.Source = filepath.Join(filepath.Dir(s.dir), volume.Source)
			require.NoError(s.t, os.MkdirAll(volume.Source, 0o700))
		}
		replacements = append(replacements, "="+volume.Target, "="+volume.Source)
	}
	local := strings.NewReplacer(replacements...).Replace
	env := []string{s.mark(), "HOME=" + s.dir, "PATH=" + os.Getenv("PATH")}
	for variable, value := range service.Environment {
		if value != "" {
			env = append(env, local(variable+"="+value))
		}
	}
	for _, arg := range service.Command {
		args = append(args, local(arg))
	}
	c := s.keepRunning(name, env, program, args...)
	c.health, s.containers[name] = local(service.Healthcheck.Test[len(service.Healthcheck.Test)-1]), c
	return c
}

func (s *stack) serve(name, port string, handle http.HandlerFunc) {
	server := &http.Server{Handler: handle, ReadHeaderTimeout: time.Minute}
	go server.Serve(listen(s.t, s.address(name)+":"+port)) //nolint:errcheck // it ends with the listener
	s.t.Cleanup(func() { _ = server.Close() })
}

func (s *stack) startHistory(env map[string]string) {
	s.joinHistory()
	s.t.Cleanup(func() { s.history.Load().Leave() })
	front := &httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		to, _ := url.Parse(s.history.Load().ClickHouse)
		r.Out.URL.Scheme, r.Out.URL.Host = to.Scheme, to.Host
		if user, given, _ := r.In.BasicAuth(); user == env["CLICKHOUSE_USER"] && given == env["CLICKHOUSE_PASSWORD"] {
			password, _ := to.User.Password()
			r.Out.SetBasicAuth(user, password)
		}
	}}
	s.serve("clickhouse", "8123", front.ServeHTTP)
}

func (s *stack) joinHistory() {
	client, err := embedded.Join(s.t.Context(), s.path("clickhouse"), embedded.URLs{NATS: "outside", S3: "outside"})
	require.NoError(s.t, err)
	s.history.Store(client)
}

func (s *stack) restartHistory() {
	s.killSupervisor("clickhouse")
	s.history.Load().Leave()
	s.joinHistory()
}

func (p *project) killSupervisor(home string) {
	require.NoError(p.t, syscall.Kill(decode[struct{ PID int }](p.t, p.read(home+"/servers.json")).PID, syscall.SIGKILL))
}

// waitUntilHealthy uses the file's own health checks, of the containers whose names start so.
func (s *stack) waitUntilHealthy(prefix ...string) {
	for name, c := range s.containers {
		if strings.HasPrefix(name, strings.Join(prefix, "")) {
			s.waitFor(name+" to be healthy", func() bool { return strings.HasPrefix(get(s.t, c.health), "200") })
		}
	}
}

// variable returns one that the project's commands get.
func (p *project) variable(name string) (value string) {
	for _, variable := range p.env {
		if rest, is := strings.CutPrefix(variable, name+"="); is {
			value = rest
		}
	}
	return value
}
