package python

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"nuruk/infra/disk"
)

const uvVersion = "0.13.15"

// build makes the environment with uv, which downloads and unpacks packages side by side.
func (e Env) build(ctx context.Context, py Interpreter, progress func(string)) error {
	system, err := systemPython(ctx)
	if err != nil {
		return err
	}
	installer, err := withUV(ctx, system)
	if err != nil {
		return err
	}
	settings, err := pipSettings(ctx, installer)
	if err != nil {
		return err
	}
	reader, writer := io.Pipe()
	defer writer.Close()
	go reportDownloads(reader, progress)
	// An environment's files are hard links to those in uv's cache, so the cache takes no more room.
	settings = append(settings, "UV_CACHE_DIR="+disk.Cache("python", "uv-cache"))
	uv := func(args ...string) error {
		return installer.Run(ctx, Command{Module: "uv", Args: args, Dir: filepath.Dir(e.dir()), Env: settings, Output: writer})
	}
	if err := os.RemoveAll(e.dir()); err != nil {
		return err
	}
	if err := uv("venv", "--no-project", "--python", string(system), e.dir()); err != nil {
		return err
	}
	pins := filepath.Join(e.dir(), "requirements.txt")
	if err := os.WriteFile(pins, []byte(e.Pins), 0o644); err != nil {
		return err
	}
	return uv("pip", "install", "--python", string(py), "--no-deps", "--requirements", pins)
}

// withUV returns an interpreter that has pip and uv. pip installs uv, so a user needs nothing but Python.
func withUV(ctx context.Context, system Interpreter) (Interpreter, error) {
	dir := disk.Cache("python", "uv-"+uvVersion)
	py := Interpreter(filepath.Join(dir, "bin", "python"))
	unlock, err := disk.Lock(ctx, dir+".lock", func() {})
	if err != nil {
		return "", err
	}
	defer unlock()
	if py.Run(ctx, Command{Module: "uv", Args: []string{"--version"}}) == nil {
		return py, nil
	}
	if err := system.Run(ctx, Command{Module: "venv", Args: []string{"--clear", dir}}); err != nil {
		return "", fmt.Errorf("%w (Debian and Ubuntu need the python3-venv package)", err)
	}
	return py, py.Run(ctx, Command{Module: "pip", Args: []string{"install", "--disable-pip-version-check", "uv==" + uvVersion}})
}

// pipSettings returns the variables that give uv the mirror and certificates of pip's configuration,
// which uv does not read. A variable that the user has set is left as it is.
func pipSettings(ctx context.Context, py Interpreter) (env []string, err error) {
	var listed strings.Builder
	if err := py.Run(ctx, Command{Module: "pip", Args: []string{"config", "list"}, Output: &listed}); err != nil {
		return nil, err
	}
	return uvVariables(listed.String()), nil
}

// uvVariables takes the output of pip config list.
func uvVariables(listed string) (env []string) {
	names := map[string]string{
		"index-url": "UV_DEFAULT_INDEX", "extra-index-url": "UV_INDEX", "find-links": "UV_FIND_LINKS",
		"trusted-host": "UV_INSECURE_HOST", "cert": "SSL_CERT_FILE", "client-cert": "SSL_CLIENT_CERT", "proxy": "ALL_PROXY",
	}
	// Of the values for one variable, a process gets the last.
	for _, section := range []string{"global.", "install.", ":env:."} {
		for line := range strings.Lines(listed) {
			key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
			key, inSection := strings.CutPrefix(key, section)
			name := names[key]
			if !inSection || name == "" || os.Getenv(name) != "" {
				continue
			}
			values := strings.Fields(strings.ReplaceAll(strings.Trim(value, `'"`), `\n`, " "))
			separator := " "
			if key == "find-links" {
				// pip passes over a folder that is missing, and uv fails.
				values = slices.DeleteFunc(values, func(place string) bool { return filepath.IsAbs(place) && !disk.Exists(place) })
				separator = ","
			}
			if len(values) > 0 {
				env = append(env, name+"="+strings.Join(values, separator))
			}
		}
	}
	if os.Getenv("UV_INDEX_STRATEGY") == "" { // like pip, look in every index; all versions are pinned
		env = append(env, "UV_INDEX_STRATEGY=unsafe-first-match")
	}
	return env
}

// reportDownloads passes on the packages that uv has got, at most every few seconds.
func reportDownloads(output io.Reader, progress func(string)) {
	last := time.Now()
	for lines := bufio.NewScanner(output); lines.Scan(); {
		name, done := strings.CutPrefix(strings.TrimSpace(lines.Text()), "Downloaded ")
		if done && time.Since(last) > 5*time.Second {
			progress("downloaded " + name)
			last = time.Now()
		}
	}
	_, _ = io.Copy(io.Discard, output)
}
