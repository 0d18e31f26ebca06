package launch

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func planWith(t *testing.T, engineName, runnerKind string, env map[string]string) *Plan {
	t.Helper()
	cfg := spec.Experiment{Engine: engineName, Model: "gpt2", ServingMode: spec.Offline}
	cfg.Launch.Runner = runnerKind
	host := Host{Getenv: func(name string) string { return env[name] }, CacheDir: t.TempDir(), Downloads: io.Discard}
	p, err := NewPlan(t.Context(), cfg, host)
	testbench.Must(t, err)
	return p
}

// commandOf is an engine's command line, after the variables that are set for it.
func commandOf(t *testing.T, p *Plan) string {
	t.Helper()
	l, err := p.invocation(runner.NewWorkspace(t.TempDir()), 81, Placement{})
	testbench.Must(t, err)
	return fmt.Sprint(strings.ReplaceAll(fmt.Sprint(l.command.Env), ":", "="), l.command.Args)
}

func TestNoEngineCallsItselfThroughAProxy(t *testing.T) {
	env := map[string]string{"http_proxy": "http://user:password@proxy.invalid", "NO_PROXY": "inside.invalid"}
	for _, name := range engine.Names() {
		for _, kind := range []string{runner.OnHost, runner.InContainer, runner.InApptainer} {
			if name == engine.Endpoint || name == "sim" {
				continue
			}
			command := commandOf(t, planWith(t, name, kind, env))
			for _, variable := range []string{"NO_PROXY", "no_proxy"} {
				if !strings.Contains(command, variable+"=inside.invalid,localhost,127.0.0.1,") {
					t.Errorf("%s, %s: %s lacks loopback in %s", name, kind, variable, command)
				}
			}
		}
	}
}

func TestTheUsersExemptionsFromAProxyAreKept(t *testing.T) {
	const loopback = "localhost,127.0.0.1,::1,0.0.0.0"
	for _, c := range []struct {
		env  map[string]string
		want string // the variables that are set, and those that are passed as they are
	}{
		{map[string]string{"no_proxy": "a"}, "map[] map[no_proxy:a]"},
		{map[string]string{"ALL_PROXY": "p"}, "map[NO_PROXY:" + loopback + " no_proxy:" + loopback + "] map[]"},
		{map[string]string{"HTTP_PROXY": "p", "no_proxy": "*"}, "map[NO_PROXY:* no_proxy:*] map[HTTP_PROXY:p]"},
		{
			map[string]string{"HTTPS_PROXY": "p", "NO_PROXY": "a, localhost,", "no_proxy": "b"},
			"map[NO_PROXY:a," + loopback + " no_proxy:b," + loopback + "] map[HTTPS_PROXY:p]",
		},
	} {
		job := runner.Job{Env: map[string]string{}, Passed: map[string]string{}}
		passVariables(&job, func(name string) string { return c.env[name] })
		if got := fmt.Sprint(job.Env, job.Passed); got != c.want {
			t.Errorf("%v: got %s, want %s", c.env, got, c.want)
		}
	}
}

func TestSGLangIsGivenAModelsFullID(t *testing.T) {
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"id": "openai-community/gpt2"}`)
	}))
	defer hub.Close()
	for _, c := range []struct{ engine, offline, want string }{
		{"sglang", "0", "openai-community/gpt2"},
		{"sglang", "1", "gpt2"}, // the cache may hold it under that name
		{"vllm", "0", "gpt2"},
	} {
		p := planWith(t, c.engine, runner.OnHost, map[string]string{"HF_ENDPOINT": hub.URL, "HF_HOME": t.TempDir(), "HF_HUB_OFFLINE": c.offline})
		_, err := p.Fetch(t.Context(), false)
		testbench.Must(t, err)
		if got := p.spec(81, "").Model; got != c.want {
			t.Errorf("%s with HF_HUB_OFFLINE=%s is given %s, want %s", c.engine, c.offline, got, c.want)
		}
	}
}
