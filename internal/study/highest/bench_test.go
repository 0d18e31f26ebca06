package highest

import (
	"context"
	"io"
	"maps"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/compat/genaiperf"
	"github.com/wattmark/wattmark/internal/job/experiment"
	"github.com/wattmark/wattmark/internal/job/launch"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/study"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// benchURL is never dialled: a bench's transport takes every request.
const benchURL = "http://127.0.0.1:1"

// A bench is a simulator that whole searches reach in memory, on a virtual clock.
type bench struct {
	*sim.Simulator
	t       *testing.T
	options study.Options
	out     string
}

func onBench(t *testing.T, seed uint64, use func(*bench)) {
	synctest.Test(t, func(t *testing.T) {
		options := sim.DefaultOptions()
		options.Seed = seed
		b := &bench{Simulator: sim.Start(options), t: t, out: t.TempDir()}
		defer b.Close()
		port := testbench.NewPort(1)
		server := &http.Server{Handler: b.Handler(), ReadHeaderTimeout: time.Minute}
		transport := &http.Transport{DialContext: port.Dial, MaxIdleConnsPerHost: 1 << 10}
		var serving sync.WaitGroup
		serving.Go(func() { _ = server.Serve(port) }) // it ends with an error when it is closed
		defer serving.Wait()
		defer server.Close()
		defer transport.CloseIdleConnections()
		b.options.Options = experiment.Options{Host: launch.Host{
			Getenv: noVariables, CacheDir: t.TempDir(), LockDir: t.TempDir(), Downloads: io.Discard, Transport: transport,
			Usage: func() (cpu, waited *time.Duration) { return nil, nil }, // real CPU time means nothing beside virtual time
		}}
		use(b)
	})
}

func noVariables(string) string { return "" }

type flags = map[string]any

// plan takes analyze's flags. Without others, a request takes 30 ms to prefill and 60 ms in all,
// and no sensor is read.
func (b *bench) plan(given flags) Search {
	all := flags{
		"model": []string{"sim"}, "url": benchURL, "endpoint-type": "chat", "streaming": true, "sensor": []string{"none"}, "baseline": 0.0,
		"synthetic-input-tokens-mean": 1000, "output-tokens-mean": 4, "output": b.out, "highest-load": true,
	}
	maps.Copy(all, given)
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	command := genaiperf.NewCommand("analyze")
	command.SetFlags(all)
	s, err := command.LoadSearch(noVariables)
	testbench.Must(b.t, err)
	return Search{
		Range: Range{s.Least, s.Start, s.Most}, Of: s.Of, Key: s.Flag, Cycles: s.Cycles, ChoosesLength: s.ChoosesLength,
		At: func(at float64) (study.Point, error) {
			load, err := s.At(at)
			return study.Point{Experiment: load.Experiment, Config: load.Design}, err
		},
	}
}

func (b *bench) search(given flags) *aggregate.Study {
	b.t.Helper()
	s, err := b.plan(given).Run(context.Background(), b.options)
	testbench.Must(b.t, err)
	return s
}

// sweep is the highest load that keeps the SLO, of all those 2 % apart from the top down, as a
// study's ranking judges them.
func (b *bench) sweep(given flags, top float64) float64 {
	s := b.plan(given)
	for load := top; ; load /= 1.02 {
		point, err := s.At(load)
		testbench.Must(b.t, err)
		swept, err := study.NewSweep("sweep", []study.Point{point}, 1).Run(context.Background(), b.options)
		testbench.Must(b.t, err)
		summary := swept.Experiments[0].Summary
		if summary.Runs == 1 && !summary.FallsShort() {
			return load
		}
	}
}
