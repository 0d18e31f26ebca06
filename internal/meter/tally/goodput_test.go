package tally

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
)

func TestGoodput(t *testing.T) {
	// The two good requests took 4 and 5 s, 1 and 2 s of it to the first token, and had 100 ms between tokens.
	for _, c := range []struct {
		limits map[string]float64
		share  float64
	}{
		{map[string]float64{"request_latency": 5000}, 1},
		{map[string]float64{"request_latency": 5000, "time_to_first_token": 1999}, 0.5},
		{map[string]float64{"output_token_throughput_per_user": 10}, 1},
		{map[string]float64{"output_token_throughput_per_user": 11}, 0},
		{map[string]float64{"inter_token_latency": 99}, 0},
		{map[string]float64{"image_latency": 1000}, 0.5},
		{map[string]float64{"image_throughput": 0.9}, 0.5},
	} {
		log := example()
		log.Header.Goodput, log.Header.Images = c.limits, 4
		if g := compute(t, log).Result.Goodput; *g.Share != c.share || *g.PerSecond != 0.2*c.share || g.Reason != "" {
			t.Errorf("%v: got %g, %g a second", c.limits, *g.Share, *g.PerSecond)
		}
	}
	log := example()
	log.Header.Goodput = map[string]float64{"request_latency": 1, "time_to_second_token": 1}
	if g := compute(t, log).Result.Goodput; g.Share != nil || g.PerSecond != nil || !strings.Contains(g.Reason, "time_to_second_token") {
		t.Errorf("got %+v", g)
	}
	log = example()
	log.Header.Goodput, log.Requests[0].FirstToken = map[string]float64{"time_to_first_token": 1e6, "inter_token_latency": 1e6}, nil
	if g := compute(t, log).Result.Goodput; *g.Share != 0.5 {
		t.Errorf("with one reply of no token, got %g", *g.Share)
	}
}

func TestEachModelHasItsOwnFigures(t *testing.T) {
	log := example()
	if parts := compute(t, log).Result.ByModel; parts != nil {
		t.Errorf("with one model, got %+v", parts)
	}
	log.Requests[0].Model, log.Requests[1].Model, log.Requests[2].Model = "b", "a", "b"
	parts := compute(t, log).Result.ByModel
	if a, b := parts[0], parts[1]; a.Model != "a" || a.Failed != 0 || a.LatencyMS.TTFT.Avg != 2000 || b.Sent != 2 || b.Failed != 1 || *b.OutputTokens != 26 || b.LatencyMS.Request.Max != 4000 {
		t.Errorf("got %+v", parts)
	}
}

func TestAClientThatSetThePaceIsWarnedOf(t *testing.T) {
	for name, c := range map[string]struct {
		seen journal.Client
		want string
	}{
		"at ease":             {journal.Client{Cores: 2, CPU: new(5 * s), Waited: new(s), Slots: 64, Between: s}, ""},
		"out of cores":        {journal.Client{Cores: 2, CPU: new(8 * s), Waited: new(10 * s)}, "for 90 % of the time"},
		"one slot on many":    {journal.Client{Cores: 64, CPU: new(7 * s), Slots: 1}, "for 70 % of the time"},
		"making the requests": {journal.Client{Cores: 8, Slots: 2, Between: 4 * s}, "20 % of the time making"},
	} {
		log := example()
		log.Client, c.seen.Lasted = &c.seen, 10*time.Second
		r := compute(t, log).Result
		last := r.Warnings[len(r.Warnings)-1]
		if (last.Code == "client_bound") != (c.want != "") || !strings.Contains(last.Message, c.want) || c.seen.CPU != nil && math.Abs(*r.Client.CPUCores-c.seen.CPU.Seconds()/10) > 1e-9 {
			t.Errorf("%s: got %+v, %v", name, r.Client, last)
		}
	}
}
