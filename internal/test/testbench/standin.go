package testbench

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Python3 is the interpreter that python3 on PATH leads to. A version manager's shim is slow, and needs the user's PATH.
func Python3(t testing.TB) string {
	t.Helper()
	if python3() == "" {
		Missing(t, "the program python3")
	}
	return python3()
}

var python3 = sync.OnceValue(func() string {
	out, _ := exec.Command("python3", "-c", "import sys; print(sys.executable)").Output() //nolint:noctx // it serves every test
	return strings.TrimSpace(string(out))
})

// A StandIn is a folder for PATH that holds one stand-in program, and what that records.
type StandIn struct{ Dir string }

func standIn(t testing.TB, name, source string) StandIn {
	t.Helper()
	dir := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\nexec '%s' -BIS '%s' '%s' \"$@\"\n", Python3(t), testdata(source), dir)
	Must(t, os.WriteFile(filepath.Join(dir, name), []byte(script), 0o700))
	return StandIn{dir}
}

// Read is a file that the program has written, or "" if it has not yet.
func (s StandIn) Read(name string) string {
	text, _ := os.ReadFile(filepath.Join(s.Dir, name))
	return string(text)
}

// DockerDigest is the registry's digest of every image that the stand-in Docker has.
const DockerDigest = "sha256:5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a"

// Docker is a stand-in for docker. STAND_IN_DOCKER_FAULT in its environment may be
// no-daemon, denied or no-toolkit.
type Docker struct{ StandIn }

// NewDocker returns one that has already pulled those images.
func NewDocker(t testing.TB, images ...string) Docker {
	t.Helper()
	d := Docker{standIn(t, "docker", "docker.py")}
	for _, image := range images {
		Must(t, os.WriteFile(filepath.Join(d.Dir, strings.ReplaceAll(image, "/", "_")), nil, 0o600))
	}
	return d
}

// Calls is the arguments of each call of one of its commands, joined by spaces.
func (d Docker) Calls(t testing.TB, command string) (calls []string) {
	t.Helper()
	for line := range strings.Lines(d.Read("calls.jsonl")) {
		var args []string
		Must(t, json.Unmarshal([]byte(line), &args))
		if args[0] == command {
			calls = append(calls, strings.Join(args, " "))
		}
	}
	return calls
}

// FaultyEngine is a stand-in for llama-server; testdata/engine.py lists its faults.
type FaultyEngine struct{ StandIn }

// NewFaultyEngine returns one that has not been started.
func NewFaultyEngine(t testing.TB) FaultyEngine {
	t.Helper()
	return FaultyEngine{standIn(t, "llama-server", "engine.py")}
}

// Busy reports whether it has had the request at which a fault strikes.
func (e FaultyEngine) Busy() bool {
	_, err := os.Stat(filepath.Join(e.Dir, "busy"))
	return err == nil
}

// Alive is those of its processes, from every start, that still run.
func (e FaultyEngine) Alive(t testing.TB) (alive []int) {
	t.Helper()
	if _, err := os.Stat("/proc/self/cmdline"); err != nil {
		Missing(t, "/proc")
	}
	pids := strings.Fields(e.Read("pids"))
	if len(pids) == 0 {
		t.Fatal("the stand-in engine was never started")
	}
	for _, pid := range pids {
		// One that has ended, but is not yet reaped, has no command line.
		if command, _ := os.ReadFile(filepath.Join("/proc", pid, "cmdline")); len(command) > 0 {
			number, _ := strconv.Atoi(pid)
			alive = append(alive, number)
		}
	}
	return alive
}
