package enginepage

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A llama answers as llama.cpp does, or fails with err.
type llama struct {
	process, output int
	err             error
	unlisted        bool
	started         time.Time // if set, it says so as vLLM does
}

func (l *llama) RoundTrip(r *http.Request) (*http.Response, error) {
	if l.err != nil {
		return nil, l.err
	}
	body := fmt.Sprintf("llamacpp:tokens_predicted_total %d\n", l.output)
	if !l.started.IsZero() {
		body += fmt.Sprintln(processStart, l.started.Unix())
	}
	if r.URL.Path == "/v1/models" && !l.unlisted {
		body = `{"data": [{"id": "tiny"}]}`
	}
	header := http.Header{"Process-Start-Time-Unix": {fmt.Sprint(l.process)}}
	return &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func follow(transport http.RoundTripper, history History) *Follower {
	return Follow(Source{URL: "http://engine.test/metrics", Transport: transport}, history)
}

func readGain(t *testing.T, f *Follower) Gain {
	t.Helper()
	gains, err := f.Read(t.Context())
	testbench.Must(t, err)
	return gains[0]
}

func TestEachTokenIsCountedOnceWhateverRestarts(t *testing.T) {
	testbench.Property(t, func(r *rapid.T) {
		server := &llama{output: 5000}
		f := follow(server, History{CountFrom: time.Now()})
		last := readGain(t, f)
		made, counted := 0, last.OutputTokens
		for range 30 {
			switch rapid.SampledFrom([]string{"nothing", "server", "follower", "network"}).Draw(r, "fails") {
			case "server":
				*server = llama{process: server.process + 1}
			case "follower":
				f = follow(server, History{Pages: []journal.Page{*last.Page}, Read: last.Ended})
			case "network":
				server.err = rapid.SampledFrom([]error{syscall.ECONNREFUSED, io.ErrUnexpectedEOF}).Draw(r, "how")
				_, _ = f.Read(t.Context())
				server.err = nil
			}
			server.unlisted = rapid.Bool().Draw(r, "unlisted")
			more := rapid.IntRange(0, 9000).Draw(r, "tokens")
			server.output += more
			made += more
			last = readGain(t, f)
			counted += last.OutputTokens
		}
		if counted != made {
			r.Fatalf("counted %d of %d", counted, made)
		}
	})
}

func TestWhatCameBeforeTheFirstReadCountsOnlyForANewServer(t *testing.T) {
	now := time.Now()
	for name, c := range map[string]struct {
		history History
		wasDown bool
		want    int
	}{
		"at work before":         {History{CountFrom: now}, false, 0},
		"seen loading":           {History{CountFrom: now}, true, 40},
		"a new pod":              {History{CountFrom: now.Add(-time.Hour), Started: now.Add(-time.Minute)}, false, 40},
		"an old pod":             {History{CountFrom: now, Started: now.Add(-time.Minute)}, false, 0},
		"behind a closed tunnel": {History{CountFrom: now, Started: now.Add(-24 * time.Hour)}, true, 0},
	} {
		server := &llama{output: 40}
		f := follow(server, c.history)
		if c.wasDown {
			server.err = syscall.ECONNREFUSED
			_, _ = f.Read(t.Context())
			server.err = nil
		}
		got := readGain(t, f).OutputTokens
		if got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestAnOlderServerThatTakesTheAddressBringsNoTokens(t *testing.T) {
	for age, want := range map[time.Duration]int{0: 9000, 24 * time.Hour: 0} {
		server := &llama{output: 10, started: time.Now().Add(-time.Hour)}
		f := follow(server, History{CountFrom: time.Now()})
		readGain(t, f)
		*server = llama{output: 9000, started: time.Now().Add(-age)}
		got := readGain(t, f).OutputTokens
		if got != want {
			t.Errorf("after %s at work: got %d, want %d", age, got, want)
		}
	}
}

func TestAPageWithoutAModelTakesTheListedOne(t *testing.T) {
	got := readGain(t, follow(&llama{}, History{})).Model
	if got != "tiny" {
		t.Errorf("got %q", got)
	}
}

// A balancer takes its servers in turn.
type balancer struct {
	servers []*llama
	turn    int
}

func (b *balancer) RoundTrip(r *http.Request) (*http.Response, error) {
	b.turn++
	return b.servers[b.turn%len(b.servers)].RoundTrip(r)
}

func TestABalancerIsNotAServerThatKeepsRestarting(t *testing.T) {
	b := &balancer{servers: []*llama{{output: 10}, {output: 9000}}}
	f := follow(b, History{})
	for range 2 {
		_, err := f.Read(t.Context())
		if !errors.Is(err, ErrSeveralServers) {
			t.Errorf("got %v", err)
		}
		b.servers = b.servers[:1] // as a random one may seem to, for a while
	}
}
