//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	url := serve(t).url
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, apart(env.WorkDir)...)
			env.Setenv("SERVER", url)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// "exits N ARGS" runs wattmark, and wants that status.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				if got := fmt.Sprint(ts.Exec(program, args[1:]...)); got != "exit status "+args[0] && got+args[0] != "<nil>0" {
					ts.Fatalf("got %s", got)
				}
			},
		},
	})
}

// closedURL is the address of a server of ours that has stopped.
func closedURL() string {
	server := httptest.NewServer(http.NotFoundHandler())
	server.Close()
	return server.URL
}

func keyed(t *testing.T, key string) server {
	options := sim.DefaultOptions()
	options.APIKey = key
	return serveWith(t, options)
}

func TestARunThatCannotWorkGivesOneMessage(t *testing.T) {
	t.Parallel()
	file := strings.Replace(prompts(t), "--sensor none", "", 1)
	for _, workload := range []string{"--osl 4", file + "--osl 4", file + "--osl 4 --warmup-request-count 2"} {
		for name, c := range map[string]struct {
			server      func(*testing.T) server
			flags, want string
		}{
			"refused": {func(t *testing.T) server {
				s := serve(t)
				s.url = closedURL()
				return s
			}, "", "connection refused); start the server, or give its address with --url"},
			"401":           {func(t *testing.T) server { return keyed(t, "right") }, "", "set WATTMARK_API_KEY"},
			"unknown model": {func(t *testing.T) server { return serve(t, "unknown-model") }, "-m other", "'other' does not exist); give a model"},
			"unknown model on Ollama": {
				func(t *testing.T) server { return serve(t, "unknown-model") }, "-m other --endpoint-type ollama", "'other' does not exist); give a model",
			},
			"all streams break": {func(t *testing.T) server { return serve(t, "broken-stream") }, "--streaming", "no request succeeded: the stream broke off"},
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				s := c.server(t)
				r := profile(t, nil, s.url, s.metrics+"-q --baseline 0 "+workload+" "+c.flags).wait(1)
				if message := r.stderr.String(); strings.Count(message, "\n") != 1 || !strings.Contains(message, c.want) {
					t.Errorf("got %q, want one line with %q", message, c.want)
				}
				res := r.result()
				total := res.Energy.TotalJ.Estimate
				wantEqual(t, res.Status, journal.Failed)
				wantEqual(t, res.Energy.JPerOutputToken.Estimate, nil)
				if total != nil && total.Value <= 0 {
					t.Errorf("got %s", &r.stdout)
				}
			})
		}
	}
}

func TestSecretsAreNeverStoredOrShown(t *testing.T) {
	t.Parallel()
	const secret = "s3cr3t"
	for name, c := range map[string]struct {
		key    string
		status int
	}{"accepted": {secret + "-key", 0}, "refused and echoed": {"another", 1}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := keyed(t, c.key)
			withSecrets := func(url string) string {
				return strings.Replace(url, "//", "//me:"+secret+"-pw@", 1) + "?k=" + secret + "-q"
			}
			r := profile(t, []string{"WATTMARK_API_KEY=" + secret + "-key"}, withSecrets(s.url),
				strings.Replace(prompts(t), "--sensor none", "", 1)+"--osl 3 --baseline 0 --extra-inputs api_key:"+secret+"-extra -H X-Token:"+secret+"-header",
				"--endpoint", "v1/chat/completions?sig="+secret+"-sig",
				"--server-metrics-urls", withSecrets(s.url+"/metrics"), withSecrets(closedURL())).wait(c.status)

			// The tables are compressed, so they are searched as they read back too.
			stored, err := store.ReadRun(r.dir())
			testbench.Must(t, err)
			texts := files(t, r.dir())
			texts["output"], texts["tables"] = r.stdout.String()+r.stderr.String(), fmt.Sprintf("%+v", stored.Log)
			for name, text := range texts {
				if strings.Contains(text, secret) {
					t.Errorf("%s holds a secret:\n%s", name, text)
				}
			}
			if c.status == 1 && !strings.Contains(texts["tables"], "invalid API key: REDACTED") {
				t.Errorf("the server's echo is not among %s", texts["tables"])
			}
		})
	}
}

func TestADamagedResultIsExplained(t *testing.T) {
	t.Parallel()
	dir := profile(t, nil, serve(t).url, "--sensor none --osl 2").wait(0).dir()
	table := filepath.Join(dir, "requests.parquet")
	testbench.Must(t, os.Truncate(table, 900))
	if r := start(t, nil, "export", dir, "requests").wait(2); !strings.Contains(r.stderr.String(), table+" cannot be read") {
		t.Errorf("got %s", &r.stderr)
	}
	start(t, nil, "report", dir).wait(0)
}
