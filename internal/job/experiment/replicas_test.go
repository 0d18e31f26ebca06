package experiment

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A pair is a bench with a second simulator, on another card, at secondURL.
type pair struct {
	*bench
	second *sim.Simulator

	mu sync.Mutex
	// asked has the bodies that each address got.
	asked map[string][]gjson.Result
}

func startPair(t *testing.T) *pair {
	options := sim.DefaultOptions()
	options.Index = 1
	p := &pair{bench: startBench(t, 1), second: sim.Start(options), asked: map[string][]gjson.Result{}}
	t.Cleanup(p.second.Close)
	handler := p.second.Handler()
	p.front = func(w http.ResponseWriter, r *http.Request) bool {
		address := "http://" + r.Host
		if generates(r) {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			p.mu.Lock()
			p.asked[address] = append(p.asked[address], gjson.ParseBytes(body))
			p.mu.Unlock()
		}
		if address == secondURL {
			handler.ServeHTTP(w, r)
		}
		return address == secondURL
	}
	return p
}

// spread runs on both, and reads the first's card and those of any further exporters.
func (p *pair) spread(cfg spec.Experiment, exporters ...string) *result.Result {
	cfg = p.aim(cfg)
	cfg.Endpoint.URLs = []string{benchURL, secondURL}
	cfg.Measurement.MetricsURLs = append(cfg.Measurement.MetricsURLs, exporters...)
	res, err := Run(p.t.Context(), cfg, Options{Host: p.host})
	testbench.Must(p.t, err)
	return res
}

const secondURL = "http://127.0.0.1:2"

func TestSeveralServersShareTheRequestsAndTheEnergy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := startPair(t)
		cfg := profileSettings()
		cfg.Traffic.Requests = 25
		res := p.spread(cfg, secondURL+"/metrics")
		for i, want := range []string{"127.0.0.1:1 13", "127.0.0.1:2 12"} {
			part, server := res.ByReplica[i], res.Servers[i]
			equal(t, "what it was sent", fmt.Sprint(part.Replica, " ", part.OK), want)
			equal(t, "what it counted", fmt.Sprint(server.Replica, " ", server.Counted[journal.RequestCount]), want)
			equal(t, "its tokens", server.Counted[journal.OutputCount], *part.OutputTokens)
		}
		equal(t, "the warnings", fmt.Sprint(res.Warnings.Has(runcode.OtherClients), res.Warnings.Has(runcode.ReplicasShareCards)), "false false")
		start := *res.Window.Start
		joules := p.truth(res).EnergyJ + p.second.Truth(start, start.Add(duration(*res.Window.Seconds))).EnergyJ
		truth := joules / (25 * 115)
		got := res.Energy.JPerOutputToken.Estimate
		if math.Abs(got.Value/truth-1) > 0.01 || truth < got.Low || truth > got.High {
			t.Errorf("got %+v J for a token, and the truth is %v", got, truth)
		}
	})
}

func TestAServerWithNoSensorDoesNotWorkForFree(t *testing.T) {
	cards := []sensor.Device{{Kind: sensor.GPU, Host: "x"}, {Kind: sensor.GPU, Host: "x"}, {Kind: sensor.GPU, Host: "y"}}
	unmetered, _ := coverage([]string{"a", ""}, cards[:2])
	equal(t, "with the cards of one host", unmetered, "the servers are on 2 hosts, and the sensors on only 1")
	unmetered, _ = coverage([]string{"a", "A", ""}, cards)
	equal(t, "with those of both", unmetered, "")
	synctest.Test(t, func(t *testing.T) {
		res := startPair(t).spread(profileSettings())
		wantWarning(t, res, runcode.ReplicasUnmetered)
		equal(t, "with one card for two servers, a token's energy is known", res.Energy.JPerOutputToken.Estimate != nil, false)
	})
	synctest.Test(t, func(t *testing.T) {
		cfg := profileSettings()
		cfg.Measurement.GPUs = []string{"0"}
		res := startPair(t).spread(cfg)
		wantWarning(t, res, runcode.ReplicasShareCards)
		equal(t, "with that card named as theirs, it is known", res.Energy.JPerOutputToken.Estimate != nil, true)
	})
}

func TestEachServerIsAskedForEachModel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := startPair(t)
		cfg := profileSettings()
		cfg.Models = []string{"a", "b"}
		p.spread(cfg)
		models := map[string]int{}
		for _, body := range p.asked[secondURL] {
			models[body.Get("model").Str]++
		}
		equal(t, "the second's models", fmt.Sprint(models), "map[a:6 b:6]")
	})
}

func TestAConversationKeepsToOneServer(t *testing.T) {
	var lines []string
	for _, turn := range []string{"a1", "a2", "b1", "a3", "c1", "b2"} {
		lines = append(lines, fmt.Sprintf(`{"session_id": "%c", "text": %q}`, turn[0], turn))
	}
	for name, sessions := range map[string]*spec.Sessions{"held": {DelayRatio: 1}, "as single requests": nil} {
		synctest.Test(t, func(t *testing.T) {
			p := startPair(t)
			cfg := profileSettings()
			cfg.Workload = spec.Workload{InputFile: writeFile(t, "t.jsonl", lines...), Trace: true, RepeatPrompts: true, Sessions: sessions, OutputTokens: workload.Length{Mean: 2}}
			cfg.Traffic = spec.Traffic{Concurrency: 1}
			p.spread(cfg)
			for address, want := range map[string]string{benchURL: "a1 a2 a3 c1", secondURL: "b1 b2"} {
				var got []string
				for _, body := range p.asked[address] {
					got = append(got, body.Get("messages.@reverse.0.content").Str)
				}
				equal(t, name, strings.Join(got, " "), want)
			}
		})
	}
}
