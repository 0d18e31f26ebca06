//go:build linux

package cluster_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/cli"
	"github.com/wattmark/wattmark/internal/study/cluster"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// TestMain makes this program the wattmark on the nodes, with a worker that a test can steer.
func TestMain(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != "node" {
		m.Run()
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	status := 0
	if os.Args[2] == "work" {
		status = work(ctx, os.Args[4], os.Args[5:])
	} else {
		status = cli.Main(ctx, os.Args[1:], cli.Environment{Stdout: os.Stdout, Stderr: os.Stderr, LookupEnv: os.LookupEnv})
	}
	stop()
	os.Exit(status)
}

// An attempt is what the worker was given.
type attempt struct {
	Spec, Workdir string
	Env           map[string]string
	Interrupted   bool
}

// work adds a numbered folder for each attempt. The first one fails if the spec says fail,
// and waits for a signal if it says hang.
func work(ctx context.Context, dir string, file []string) (status int) {
	a := attempt{Spec: os.Getenv(cluster.TaskVariable), Env: map[string]string{}}
	if len(file) > 0 {
		spec, _ := os.ReadFile(file[0])
		a.Spec = string(spec)
	}
	a.Workdir, _ = os.Getwd()
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		a.Env[name] = value
	}
	earlier, _ := os.ReadDir(dir)
	own := filepath.Join(dir, fmt.Sprint(len(earlier)))
	err := os.MkdirAll(own, 0o755)
	switch fmt.Println("attempt", len(earlier)); {
	case len(earlier) == 0 && a.Spec == "fail":
		fmt.Fprintln(os.Stderr, "the engine would not start")
		status = 1
	case len(earlier) == 0 && a.Spec == "hang":
		<-ctx.Done()
		a.Interrupted, status = true, 130
	}
	if text, _ := json.Marshal(a); err != nil || os.WriteFile(filepath.Join(own, "attempt.json"), text, 0o644) != nil {
		return 2
	}
	return status
}

// odd has what a shell, sbatch or Kubernetes might take for something other than text.
const odd = `a b'"#%j 5%$(HOME)$$;é`

func self(t *testing.T) string {
	t.Helper()
	path, err := os.Executable()
	testbench.Must(t, err)
	return path
}

func use(t *testing.T, env []string) {
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

func tasksOf(specs ...string) (tasks []cluster.Task) {
	for i, spec := range specs {
		tasks = append(tasks, cluster.Task{Index: i, Dir: fmt.Sprintf("runs/%04d-%s", i, odd), Spec: []byte(spec), GPUs: 1})
	}
	return tasks
}

func attempts(t *testing.T, study string, task cluster.Task) (all []attempt) {
	t.Helper()
	entries, _ := os.ReadDir(filepath.Join(study, task.Dir))
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(study, task.Dir, entry.Name(), "attempt.json"))
		testbench.Must(t, err)
		all = append(all, attempt{})
		testbench.Must(t, json.Unmarshal(text, &all[len(all)-1]))
	}
	return all
}

func eventually(t *testing.T, wrong func() string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(200 * time.Millisecond) {
		if what := wrong(); what == "" {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(what)
		}
	}
}

// reach waits for the states of just these tasks, each written as "PHASE PATTERN", where a
// * in the pattern stands for any text.
func reach(t *testing.T, s cluster.Scheduler, want map[int]string) {
	t.Helper()
	eventually(t, func() string {
		got, err := s.Status(t.Context())
		testbench.Must(t, err)
		if maps.EqualFunc(got, want, func(state cluster.State, pattern string) bool {
			text := strings.TrimSpace(string(state.Phase) + " " + state.Detail)
			start, end, open := strings.Cut(pattern, "*")
			return text == pattern || open && strings.HasPrefix(text, start) && strings.HasSuffix(text, end)
		}) {
			return ""
		}
		return fmt.Sprintf("the states are %v, want %v", got, want)
	})
}

// begun waits until a worker has made its folder, and so heeds signals.
func begun(t *testing.T, pattern string) {
	t.Helper()
	eventually(t, func() string {
		if found, _ := filepath.Glob(pattern); len(found) == 0 {
			return "nothing has made " + pattern
		}
		return ""
	})
}

func output(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), args[0], args[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", args, err, out)
	}
	return string(out)
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	if missing := slices.DeleteFunc(parts, func(part string) bool { return strings.Contains(text, part) }); len(missing) > 0 {
		t.Errorf("%q are not in:\n%s", missing, text)
	}
}

// loseAnswer puts before a client a script that fails after each real call whose arguments
// match the pattern, as a process killed at that moment would leave things.
func loseAnswer(t *testing.T, program, pattern string) (restore func()) {
	t.Helper()
	dir := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\n%s \"$@\" || exit\ncase \"$*\" in %s) exit 1; esac\n", testbench.Program(t, program), pattern)
	testbench.Must(t, os.WriteFile(filepath.Join(dir, program), []byte(script), 0o755))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return func() { testbench.Must(t, os.Remove(filepath.Join(dir, program))) }
}
