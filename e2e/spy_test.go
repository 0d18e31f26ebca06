//go:build unix

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A spy is the stand-in for every HTTP endpoint type, and keeps what it is sent.
type spy struct {
	url  string
	mu   sync.Mutex
	seen []gjson.Result
	last *http.Request
}

// newSpy answers 500 to a body for which fails, if given, is true.
func newSpy(t testing.TB, fails func(body gjson.Result) bool) *spy {
	s, endpoints := &spy{}, testbench.Endpoints()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body) // the stand-in refuses a part of one
		r.Body = io.NopCloser(bytes.NewReader(data))
		if body := gjson.ParseBytes(data); r.Method == http.MethodPost && r.URL.Path != "/tokenize" {
			s.mu.Lock()
			s.seen, s.last = append(s.seen, body), r
			s.mu.Unlock()
			if fails != nil && fails(body) {
				http.Error(w, "out of memory", http.StatusInternalServerError)
				return
			}
		}
		endpoints.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *spy) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.seen)
}

// A trial is a run of profile with no sensor, and the bodies of its measured requests.
type trial struct {
	*run
	*result.Result
	bodies []gjson.Result
	last   *http.Request
}

func (s *spy) try(t testing.TB, flags string) trial {
	t.Helper()
	r := profile(t, nil, s.url, "--sensor none "+flags).wait(0)
	res := r.result()
	s.mu.Lock()
	defer s.mu.Unlock()
	return trial{r, res, s.seen[len(s.seen)-res.Requests.Sent:], s.last}
}

func try(t testing.TB, flags string) trial {
	t.Helper()
	return newSpy(t, nil).try(t, flags)
}

// each is what is at a path in each body.
func (tr trial) each(path string) (values []string) {
	for _, body := range tr.bodies {
		values = append(values, body.Get(path).String())
	}
	return values
}

func (tr trial) prompts() []string { return tr.each("messages.0.content") }

// exported is GenAI-Perf's JSON file in a folder under artifacts.
func (r *run) exported(folder string) gjson.Result {
	r.t.Helper()
	data, err := os.ReadFile(filepath.Join(r.cmd.Dir, "artifacts", folder, "profile_export_genai_perf.json"))
	testbench.Must(r.t, err)
	if !gjson.ValidBytes(data) {
		r.t.Fatalf("the export is not JSON:\n%s", data)
	}
	return gjson.ParseBytes(data)
}

// fileOf writes lines to a file of that name.
func fileOf(t testing.TB, name string, lines ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	testbench.Must(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	return path
}

func distinct[T comparable](values []T) int {
	set := map[T]bool{}
	for _, v := range values {
		set[v] = true
	}
	return len(set)
}

func mapped[From, To any](values []From, to func(From) To) (out []To) {
	for _, v := range values {
		out = append(out, to(v))
	}
	return out
}

func wordsIn(text string) int { return len(strings.Fields(text)) }

// shows wants the values, with spaces between them, to read as want does.
func shows(t testing.TB, want string, values ...any) {
	t.Helper()
	if got := strings.TrimSpace(fmt.Sprintln(values...)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
