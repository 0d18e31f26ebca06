package importer

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// load imports a log, and the requests if there are any, from their text.
func load(t *testing.T, power, requests string, cfg spec.Import) (*result.Result, error) {
	t.Helper()
	dir := t.TempDir()
	cfg.Power = filepath.Join(dir, "power.csv")
	cfg.ResultsDir = filepath.Join(dir, "results")
	cfg.Timezone = "UTC"
	cfg.Measurement.Names = flags()
	testbench.Must(t, os.WriteFile(cfg.Power, []byte(power), 0o600))
	if requests != "" {
		cfg.Requests = filepath.Join(dir, "requests.csv")
		testbench.Must(t, os.WriteFile(cfg.Requests, []byte(requests), 0o600))
	}
	res, err := Run(t.Context(), cfg, "test")
	_, bad := errors.AsType[notice.BadInput](err)
	left, _ := os.ReadDir(cfg.ResultsDir)
	if err != nil && !bad {
		t.Errorf("%v is not bad input", err)
	}
	if err != nil && len(left) > 0 {
		t.Errorf("%v left %v behind", err, left)
	}
	return res, flags().Spell(err)
}

// flags spells the settings as the command does.
func flags() notice.Names {
	names := notice.Names{}
	for _, s := range []notice.Setting{
		runsetting.ClockOffset, runsetting.RequestColumn, runsetting.Column, runsetting.DateOrder, runsetting.Decimal, runsetting.DeviceCount, runsetting.Timezone, setting.GPUs, setting.Baseline, setting.From, setting.To,
	} {
		names[s] = "--" + string(s)
	}
	return names
}

func codes(res *result.Result) string {
	var list []string
	for _, w := range res.Warnings {
		list = append(list, string(w.Code))
	}
	return strings.Join(list, " ")
}

func joules(f figures.Figure) float64 {
	if f.Estimate == nil {
		return math.NaN()
	}
	return f.Estimate.Value
}

func within(got, want, share float64) bool { return math.Abs(got/want-1) <= share }

func rows(n int, row func(i int) string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(row(i) + "\n")
	}
	return text.String()
}

// stamp is as nvidia-smi writes it.
func stamp(ms int) string {
	return time.Date(2024, 4, 5, 6, 0, 0, ms*1e6, time.UTC).Format("2006/01/02 15:04:05.000")
}

// noisy is about base, and changes on every update as a real card's power does.
func noisy(base float64, i int) float64 { return base + float64(i*i%23)/100 - 0.1 }

func TestLayouts(t *testing.T) {
	t.Parallel()
	column := func(settings ...string) spec.Import { return spec.Import{Columns: settings} }
	smi := func(format string) string {
		return rows(101, func(i int) string { return fmt.Sprintf(format, stamp(100*i), noisy(100, i)) })
	}
	twoCards := func(format string) string {
		return rows(202, func(i int) string { return fmt.Sprintf(format, stamp(i/2*100), i%2, noisy(30+40*float64(i%2), i)) })
	}
	// Each holds 1,000 J.
	for name, c := range map[string]struct {
		log   string
		cfg   spec.Import
		want  string // the kind and number of devices
		codes string
	}{
		"two rows":           {log: "time_s,watts\n0,50\n10,150", want: "wall 1"},
		"no units":           {log: "time,power\n0,100\n5,100\n10,100\n", want: "wall 1", codes: "unit_assumed unit_assumed"},
		"no header":          {log: "0,100\n5,100\n10,100\n", want: "wall 1", codes: "unit_assumed unit_assumed"},
		"a row of units":     {log: "Time;Power\nms;kW\n0;0,1\n10000;0,1\n", want: "wall 1"},
		"units in the cells": {log: "Zeit;Verbrauch\n10:00:00;100 W\n10:00:10;0,1 kW\n", cfg: spec.Import{Decimal: "comma"}, want: "wall 1"},
		"date, then time":    {log: "Date,Time,Voltage (V),Power factor,Active power (W)\n2024-01-01,23:59:55,230,0.9,100\n2024-01-02,00:00:05,231,0.9,100\n", want: "wall 1"},
		"newest first":       {log: "time_s,watts\n10,100\n5,100\n0,100\n", want: "wall 1"},
		"row numbers":        {log: "index,time_s,watts\n0,0,100\n1,5,100\n2,10,100\n", want: "wall 1"},
		"a running total":    {log: "time_s,energy_kj\n0,7.0\n5,7.2\n10,8.0\n", want: "wall 1", codes: "unit_assumed"},
		"one that restarts": {
			log: "time_s,joules\n" + rows(101, func(i int) string { return fmt.Sprint(float64(i)/10, ",", (5000+10*i)%5500) }), want: "wall 1", codes: "counter_restart",
		},
		"steps of energy":          {log: "time_s,joules\n0,500\n5,600\n10,400\n", cfg: column("joules=energy-step"), want: "wall 1"},
		"a coarse total beside":    {log: "time_s,watts,kwh\n0,100,5.00\n5,100,5.00\n10,100,5.01\n", want: "wall 1"},
		"a column each":            {log: "time_s,L1 (W),L2 (W),Total (W)\n0,30,70,100\n10,30,70,100\n", cfg: column("l1=power", "3=power"), want: "wall 2"},
		"a sum at the foot":        {log: "time_s,watts\n0,100\n10,100\nTotal,200\n", want: "wall 1", codes: "rows_skipped"},
		"a block for each":         {log: "time_s,meter,watts\n0,a,30\n10,a,30\n0,b,70\n10,b,70\n", want: "wall 2"},
		"outlets of one meter":     {log: "time_s,meter,outlet,watts\n0,a,1,30\n0,a,2,70\n10,a,1,30\n10,a,2,70\n", want: "wall 2"},
		"a length before the time": {log: "sample_time_ms,timestamp,watts\n2,10:00:00,100\n1,10:00:10,100\n", want: "wall 1"},
		"a total that jumps": {
			log: "time_s,joules\n" + rows(101, func(i int) string { return fmt.Sprint(float64(i)/10, ",", 10*i+i/60*360000) }), want: "wall 1", codes: "counter_restart",
		},
		"a glitch": {log: "time_s,watts\n" + rows(101, func(i int) string {
			return fmt.Sprint(float64(i)/10, ",", map[bool]int{true: 65535, false: 100}[i == 50])
		}), want: "wall 1", codes: "sensor_gap"},
		"rows only on a change": {log: "time_s,watts\n0,10\n30,10\n60,10\n60.5,10\n61,10\n61.5,10\n62,10\n62.5,10\n63,10\n100,10\n", want: "wall 1", codes: "sensor_stuck"},
		"compact times":         {log: "time,watts\n20240305100000,100\n20240305100010,100\n", want: "wall 1"},
		"no serial numbers":     {log: "timestamp, serial, index, power.draw.instant [W]\n" + twoCards("%s, [N/A], %d, %.2f"), want: "gpu 2"},
		"times with no fraction": {
			log: "time_s,watts\n" + rows(101, func(i int) string { return fmt.Sprint((i+4)/10, ",100") }), cfg: spec.Import{Devices: 1}, want: "wall 1", codes: "times_rounded",
		},

		"nvidia-smi":           {log: "timestamp, power.limit [W], power.draw.instant [W]\n" + smi("%s, 400.00 W, %.2f W"), want: "gpu 1"},
		"no instant power":     {log: "timestamp, power.draw [W], power.draw.instant [W]\n" + smi("%s, %.2f, [N/A]"), want: "gpu 1", codes: "power_averaged"},
		"an older card":        {log: "timestamp, name, power.draw [W]\n" + smi("%s, Tesla V100-SXM2-16GB, %.2f"), want: "gpu 1"},
		"noheader":             {log: smi("%s, 99 %%, %.2f W, 400.00 W"), want: "gpu 1", codes: "power_averaged"},
		"noheader,nounits":     {log: smi("%s, 99, P0, 1410, %.2f"), want: "gpu 1", codes: "power_averaged"},
		"cut inside its power": {log: "timestamp, power.draw.instant [W]\n" + smi("%s, %.2f") + stamp(10400) + ", 1", want: "gpu 1"},
		"errors in it": {
			log: "timestamp, power.draw.instant [W]\n" + strings.NewReplacer(
				stamp(3000)+",", "Unable to determine the device handle for GPU0: Unknown Error\n"+stamp(3000)+",",
				stamp(5000)+",", stamp(4950)+", [Unknown Error]\n"+stamp(5000)+",").Replace(smi("%s, %.2f")), want: "gpu 1", codes: "rows_skipped",
		},
		"an index":            {log: "timestamp, index, power.draw.instant [W]\n" + twoCards("%s, %d, %.2f"), want: "gpu 2"},
		"UUIDs":               {log: "timestamp, uuid, power.draw.instant [W]\n" + twoCards("%s, GPU-%d, %.2f"), want: "gpu 2"},
		"an index, no header": {log: twoCards("%s, %d, %.2f"), want: "gpu 2", codes: "power_averaged"},
		"no index":            {log: "timestamp, x, power.draw.instant [W]\n" + twoCards("%s, P%d, %.2f"), want: "gpu 2", codes: "devices_inferred"},
	} {
		res, err := load(t, c.log, "", c.cfg)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		e := res.Energy
		if got := fmt.Sprint(e.Scope[0], " ", len(e.Devices)); got != c.want || !within(joules(e.TotalJ), 1000, 0.003) || codes(res) != c.codes || res.Requests.OutputTokens != nil {
			t.Errorf("%s: got %s with %+v %s and %v", name, got, e.TotalJ.Estimate, e.TotalJ.Reason, res.Warnings)
		}
	}
}

func TestAWallMeterIsNotAddedToTheDevicesInsideIt(t *testing.T) {
	t.Parallel()
	three := spec.Import{Columns: []string{"2=power", "3=power", "4=power"}}
	for _, c := range []struct {
		log, want string
		cfg       spec.Import
	}{
		{"time_s,wall (W),gpu0 (W),gpu1 (W)\n0,900,300,200\n10,900,300,200\n", "[gpu] 5000 9000", three},
		{"time_s,GPU (W),CPU (W),System (W)\n0,300,200,900\n10,300,200,900\n", "[cpu gpu] 5000 9000", three},
		{"time_s,device,watts\n0,PDU-1,900\n0,gpu0,300\n10,PDU-1,900\n10,gpu0,300\n", "[gpu] 3000 9000", spec.Import{}},
		{"time_s,device,watts\n0,gpu0,300\n0,node,900\n10,gpu0,300\n10,node,900\n", "[gpu] 3000 9000", spec.Import{}},
		{"time_s,gpu,watts\n0,node1-0,300\n0,node2-0,200\n10,node1-0,300\n10,node2-0,200\n", "[gpu] 5000", spec.Import{}},
		{"time_s,device,watts\n0,login1,900\n0,gpu01,300\n10,login1,900\n10,gpu01,300\n", "[wall] 12000", spec.Import{}},
		{"time_s,device,watts\n0,node1,900\n0,gpu-server,300\n10,node1,900\n10,gpu-server,300\n", "[wall] 12000", spec.Import{}},
		{"time_s,device,watts\n0,plug,900\n0,gpu01,300\n10,plug,900\n10,gpu01,300\n", "[wall] 12000", spec.Import{Kind: "wall"}},
	} {
		res, err := load(t, c.log, "", c.cfg)
		testbench.Must(t, err)
		got := fmt.Sprintf("%v %.0f", res.Energy.Scope, joules(res.Energy.TotalJ))
		if wall := res.Energy.Wall; wall != nil {
			got += fmt.Sprintf(" %.0f", joules(wall.TotalJ))
		}
		if got != c.want {
			t.Errorf("got %s, want %s, of\n%s", got, c.want, c.log)
		}
	}
}

func TestWhatCouldBeReadTwoWaysIsRefusedWithTheFix(t *testing.T) {
	t.Parallel()
	const header = "timestamp, power.draw [W]\n"
	for want, c := range map[string]struct {
		log string
		cfg spec.Import
	}{
		"--column '2=energy[kWh]'":                 {log: "time_s,energy\n0,1\n1,2\n"},
		"--column '2=power[mW]'":                   {log: "time_s,POWER_MW\n0,1\n1,2\n"},
		"name it as in --column 1=time":            {log: "Zeit [s];Leistung [W]\n0;100\n1;100\n"},
		"--column 2=energy-step":                   {log: "time_s,joules\n0,500\n5,600\n10,400\n"},
		"may each be the reading":                  {log: "time_s,L1 (W),L2 (W)\n0,30,70\n10,30,70\n"},
		"no column is known to hold power":         {log: "0,100\n5,200\n10,300\n"},
		"no column holds the time":                 {log: "index, power.draw [W]\n0, 56.12 W\n0, 56.12 W\n"},
		`line 2: "1.020" may hold thousand`:        {log: "time_s;watts\n0;1.020\n1;980\n"},
		`line 3: column 2 ("watts") holds "a lot"`: {log: "time_s,watts\n0,1\n1,a lot\n2,3\n3,4\n"},
		`line 3: column 2 ("watts") holds "-5"`:    {log: "time_s,watts\n0,1\n1,-5\n2,3\n"},
		`line 2: "#DIV/0!" is not a time`:          {log: "time_s,watts\n#DIV/0!,1\n1,2\n2,3\n"},
		"(it looks like 4); give their number": {
			log: header + rows(800, func(i int) string { return fmt.Sprintf("%s, %.2f", stamp(5*i), 58+0.3*float64(i%4)+noisy(0, i/80)) }),
		},
		"--column 2=device":                          {log: "time_s,name,watts\n0,a,30\n1,b,70\n2,a,30\n3,b,70\n"},
		"line 3: column 2 (\"joules\") has no value": {log: "time_s,joules\n0,5\n1,\n2,5\n", cfg: spec.Import{Columns: []string{"2=energy-step"}}},
		"line 4: it has 3 cells":                     {log: "time_s,watts\n0,1\n1,2\n2,3,5\n3,4\n"},
		"line 5: its time":                           {log: "time_s,watts\n0,1\n10,1\n20,1\n5,1\n30,1\n"},
		"fewer than two readings":                    {log: "time_s,watts\n0,1\n"},
		"fewer than two readings of power":           {log: header + stamp(0) + ", [N/A]\n" + stamp(100) + ", [N/A]\n"},
		"too coarse":                                 {log: header + rows(600, func(i int) string { return fmt.Sprintf("7/14/2023 10:%02d, 56.1", i/200) })},
		"(it looks like 3); give their number": {
			log: header + rows(300, func(i int) string { return fmt.Sprintf("%s, %.2f", stamp(25*i), noisy(60+100*float64(i%3), i)) }),
		},
		"(it looks like 10); give their number": {log: header + rows(300, func(i int) string { return fmt.Sprintf("%s, %.2f", stamp(i/10*1000), noisy(60, i)) })},
		"spans 10.0 s":                          {log: "time_s,watts\n0,1\n10,1\n", cfg: spec.Import{To: new(60.0)}},
		`--gpus names "3", but`:                 {log: header + stamp(0) + ", 1.5\n" + stamp(100) + ", 1.5\n", cfg: spec.Import{Measurement: meter.Measurement{GPUs: []string{"3"}}}},
		"--column names":                        {log: "time_s,watts\n0,1\n10,1\n", cfg: spec.Import{Columns: []string{"amps=power"}}},
	} {
		if _, err := load(t, c.log, "", c.cfg); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "power.csv") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// eachSeed runs a costly property on seeded cases.
func eachSeed(t *testing.T, property func(t *testing.T, r *rand.Rand)) {
	for seed := range testbench.Cases(t, 100) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { property(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func TestCardsAreNeverMixedUp(t *testing.T) {
	t.Parallel()
	eachSeed(t, func(t *testing.T, r *rand.Rand) {
		cards := 2 + r.IntN(7)
		lostRow := r.IntN(401)
		slowRow := r.IntN(401)
		stepMS := r.IntN(8)
		firstRow := r.IntN(cards)
		var log strings.Builder
		log.WriteString("timestamp, power.draw.instant [W]\n")
		ms := 0
		for i := range 80 * cards {
			ms += stepMS
			if i%cards == 0 || i == slowRow {
				ms += 100
			}
			if i >= firstRow && i != lostRow {
				fmt.Fprintf(&log, "%s, %.2f\n", stamp(ms), noisy(50*float64(1+i%cards), i/cards))
			}
		}
		res, err := load(t, log.String(), "", spec.Import{})
		testbench.Must(t, err)
		if len(res.Energy.Devices) != cards {
			t.Fatalf("got %d cards, want %d", len(res.Energy.Devices), cards)
		}
		for i, device := range res.Telemetry {
			power := device.Metrics["gpu_power_usage"]
			if math.Abs(power.Min-50*float64(1+i))+power.Max-power.Min > 1 {
				t.Errorf("card %d has %+v", i, power)
			}
		}
	})
}

func TestRequests(t *testing.T) {
	t.Parallel()
	// 50 W for 10 s, and then 200 W for 20 s.
	power := "timestamp,watts\n" + rows(3001, func(i int) string { return fmt.Sprint(stamp(10*i), ",", 50+150*min(i/1000, 1)) })
	for name, requests := range map[string]string{
		"seconds": "start_s,first_token_s,end_s,input_tokens,output_tokens,ok\n12,13,17,1000,40,true\n17,18,22,1000,60,TRUE\n21,,22,,,false\n",
		"stamps and lengths": "Timestamp;TTFT (ms);Latency (ms);Prompt tokens;Completion tokens;Status\n2024-04-05T08:00:12+02:00;1000;5000;1.000;40;200\n" +
			"2024-04-05T08:00:17+02:00;1000;5000;1000;60;200\n2024-04-05T08:00:21+02:00;;1000;0;0;500\n",
		"all with decimals": "start_s,first_token_s,end_s,input_tokens,output_tokens,ok\n12.000,13.000,17.000,1000.000,40.000,1\n17.000,18.000,22.000,1000.000,60.000,1\n21.000,,22.000,,,0\n",
		"units that change": "start,ttft,latency,input_tokens,output_tokens,ok\n12s,1s,5000ms,1000,40,1.0\n17s,1000ms,5s,1000,60,1.0\n21s,,1s,,,0.0\n",
		"JSON lines": `{"start":1712296812,"ttft_s":1,"end":1712296817,"prompt_tokens":1000,"completion_tokens":40,"error":null}
{"start":1712296817,"ttft_s":1,"end":1712296822,"prompt_tokens":1000,"completion_tokens":60}
{"start":1712296821,"end":1712296822,"error":"bad key sk-123"}`,
	} {
		cfg := spec.Import{Measurement: meter.Measurement{BaselineSeconds: 5}}
		res, err := load(t, power, requests, cfg)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		e, c := res.Energy, res.Requests
		if *res.Window.Seconds != 10 || res.Window.Start.Second() != 12 || c.OK != 2 || c.Failed != 1 || *c.InputTokens != 2000 || res.LatencyMS.TTFT.Avg != 1000 || res.LatencyMS.SendLag != nil ||
			!within(joules(e.JPerOutputToken), 20, 1e-6) || !within(joules(e.AboveIdleJPerRequest), 750, 1e-6) || strings.Contains(fmt.Sprint(res.Warnings, c), "sk-123") {
			t.Errorf("%s: got %+v, %+v", name, c, e)
		}

		// Half of the first request's tokens arrive in this window, and a quarter of the second's.
		cfg.From, cfg.To = new(15.0), new(19.0)
		res, err = load(t, power, requests, cfg)
		testbench.Must(t, err)
		if c := res.Requests; c.Sent != 2 || c.InWindow != 0.75 || *c.OutputTokens != 35 || *c.InputTokens != 750 || !within(joules(res.Energy.JPerRequest), 800/0.75, 1e-6) || codes(res) != "requests_outside short_window" {
			t.Errorf("%s, in part: got %+v, %v", name, c, res.Warnings)
		}
	}
	if res, err := load(t, power, "start,end\n1,20\n", spec.Import{}); err != nil || !strings.Contains(codes(res), "unit_assumed") {
		t.Errorf("times with no unit: got %v, or no warning", err)
	}
	for requests, want := range map[string]string{
		"start_s,end_s\n100,101\n":                        "run from 100.0 to 101.0 s after the first reading",
		"id,start_s,end_s\n0,1,2\n1,3,4\nTotal,4,6\n":     "line 4: \"Total\" seems to sum up",
		"start_s,end_s\n1,2\n2,3\n3,5,4,5\n":              "line 4: it has 4 cells",
		"start_s,end_s,End (s)\n1,2,3\n":                  "columns 2 and 3 could each be",
		"start_s,tokens\n1,2\n":                           "needs columns named",
		"start_s,latency\n1,2\n":                          "rename it latency_s or latency_ms",
		"start_s,end_s\n1,2\n5,4\n":                       "line 3: its start",
		"start_s,end_s,output_tokens\n1,2,2.5\n":          "not a count of tokens",
		"start_s,end_s,status\n1,2,perhaps\n":             "write true or false",
		"start,end\n2024-04-05 07:00:00,2024-04-05 07:01": "--timezone",
	} {
		if _, err := load(t, power, requests, spec.Import{}); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "requests.csv") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestACutInAGapOfACounterIsDoubted(t *testing.T) {
	t.Parallel()
	log := "time_s,joules\n" + rows(200, func(i int) string { return fmt.Sprint(i+i/100*2800, ",", 20*i+i/100*150_000) })
	res, err := load(t, log, "", spec.Import{From: new(1000.0), To: new(1100.0)})
	testbench.Must(t, err)
	if e := res.Energy.TotalJ.Estimate; e != nil && (e.Low > 2000 || e.High < 100_000) {
		t.Errorf("got %+v, though all of the gap's 150 kJ, or none, may lie in the window", e)
	}
}
