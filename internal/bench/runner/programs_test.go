//go:build unix

package runner_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// onPath makes PATH a folder of those shell scripts.
func onPath(t *testing.T, scripts map[string]string) string {
	dir := t.TempDir()
	for name, script := range scripts {
		testbench.Must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	}
	t.Setenv("PATH", dir)
	return dir
}

func TestContainerCommands(t *testing.T) {
	const podman = "podman run --rm --name n --shm-size 8g --security-opt label=disable --device nvidia.com/gpu=0 --device nvidia.com/gpu=1 --entrypoint x i"
	const docker = `docker run --rm --name n --shm-size 8g --gpus "device=0,1" --entrypoint x i`
	for _, c := range []struct{ name, script, gpus, want string }{
		{"both installed", "", `"device=0,1"`, docker},
		{"a list without its quotes", "", "device=0,1", docker},
		{"podman-docker", `exec /usr/bin/podman "$@"`, "device=0,1", podman},
		{"a link", "", "device=0,1", podman},
	} {
		path := filepath.Join(onPath(t, map[string]string{"docker": c.script, "podman": ""}), "docker")
		if c.name == "a link" {
			testbench.Must(t, errors.Join(os.Remove(path), os.Symlink("podman", path)))
		}
		command, err := runner.New(runner.InContainer, "").Command(runner.Job{Name: "n", Image: "i", Args: []string{"x"}, NVIDIA: c.gpus})
		if got := strings.Join(command.Args, " "); err != nil || got != c.want {
			t.Errorf("%s: got %s, %v", c.name, got, err)
		}
	}
}

func TestAFailedCheckGivesTheReasonAndAFixThatFits(t *testing.T) {
	for program, c := range map[string][2]string{
		"docker": {"echo 'ERROR: no daemon'; echo 'errors pretty printing info'", "ERROR: no daemon); start its daemon"},
		"podman": {"echo 'Error: mkdir /run/user/1: permission denied'", "permission denied); see what podman info says"},
	} {
		onPath(t, map[string]string{program: c[0] + "; exit 1"})
		if err := runner.New(runner.InContainer, "").Check(t.Context()); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%s: got %v", program, err)
		}
	}
}

func TestAFolderOfTheSameNameIsNotTheModule(t *testing.T) {
	python := testbench.Program(t, "python3")
	t.Chdir(t.TempDir())
	testbench.Must(t, os.Mkdir("some_engine", 0o755))
	if folder, module := runner.HasModule(t.Context(), python, "some_engine"), runner.HasModule(t.Context(), python, "json"); folder || !module {
		t.Errorf("the folder was found: %v; the module: %v", folder, module)
	}
}

func TestApptainerPassesValuesAsTheyAre(t *testing.T) {
	const proxy = "http://me:pa$$w$ord@proxy"
	image, env := testbench.Apptainer(t, "printenv")
	c, err := runner.New(runner.InApptainer, "").Command(runner.Job{Image: image, Args: []string{"printenv", "HTTPS_PROXY"}, Passed: map[string]string{"HTTPS_PROXY": proxy}})
	testbench.Must(t, err)
	cmd := exec.CommandContext(t.Context(), c.Args[0], c.Args[1:]...)
	for name, value := range c.Env {
		env = append(env, name+"="+value)
	}
	cmd.Env = env
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), proxy) {
		t.Errorf("got %s, %v", out, err)
	}
}
