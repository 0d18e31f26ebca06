package importer

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestAIPerfsOwnFixtures(t *testing.T) {
	text := func(name string) string {
		data, err := os.ReadFile(testbench.Data(t, "aiperf/"+name))
		testbench.Must(t, err)
		return string(data)
	}
	telemetry := text("gpu_telemetry_export.jsonl")
	res, err := load(t, telemetry, "", spec.Import{})
	testbench.Must(t, err)
	// Two exporters show one card, whose counter moves by this much.
	const counted = (32.627733932 - 32.62748095) * 1e6
	total := res.Energy.TotalJ.Estimate
	if len(res.Energy.Devices) != 1 || total.Low > counted || total.High < counted {
		t.Errorf("got %+v from %d devices, want %g J from one", *total, len(res.Energy.Devices), counted)
	}

	// The telemetry is cut short, before the first request.
	res, err = load(t, telemetry, text("profile_export.jsonl"), spec.Import{})
	testbench.Must(t, err)
	got := fmt.Sprintf("%d %d %d %.1f %v %s", res.Requests.OK, *res.Requests.InputTokens, *res.Requests.OutputTokens, res.LatencyMS.TTFT.Avg, res.Energy.TotalJ.Estimate, codes(res))
	if want := "10 1000 2000 31.3 <nil> power_missing tokens_from_tokenizer sensor_unresolved"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAIPerfsTelemetryCountsInMegajoules(t *testing.T) {
	const line = `{"gpu_index":0,"gpu_uuid":"GPU-a","timestamp_ns":%d,"telemetry_source_url":%q,"telemetry_data":{"nvidia_power_usage":%.3f,"nvidia_energy_consumption":%.9f}}`
	power := rows(120, func(i int) string {
		ms := i/2*333 + i%2
		age := i % 2 * 500 // the second exporter's page is older
		return fmt.Sprintf(line, int64(1_800_000_000_000+ms)*1e6, fmt.Sprint("exporter", i%2), noisy(200, i), 5+200e-9*float64(ms-age))
	})
	res, err := load(t, power, "", spec.Import{})
	testbench.Must(t, err)
	if !within(joules(res.Energy.MeanW), 200, 0.001) {
		t.Errorf("got %g W, want 200", joules(res.Energy.MeanW))
	}
}

func TestAMonotonicClockIsPlacedOnlyByTheUser(t *testing.T) {
	// Its times would fit the power log's as they are.
	const vllm = `{"date":"","model_id":"m","num_prompts":1,"start_times":[2],"ttfts":[1],"itls":[[1,1]],"input_lens":[4],"output_lens":[3],"errors":[""]}`
	_, err := load(t, steadyPower(), vllm, spec.Import{})
	if err == nil || !strings.Contains(err.Error(), "--clock-offset") {
		t.Errorf("got %v, want the flag named", err)
	}
	power := "time_s,watts\n" + rows(201, func(i int) string {
		return fmt.Sprintf("%.1f,%.2f", 1.8e9+float64(i)/10, noisy(100+200*float64(i/100), i))
	})
	res, err := load(t, power, vllm, spec.Import{ClockOffset: new(1.8e9 + 10)})
	testbench.Must(t, err)
	if !within(joules(res.Energy.JPerOutputToken), 300, 0.02) || res.Setup.Model != "m" {
		t.Errorf("got %g J for a token of %q, want 300 of m", joules(res.Energy.JPerOutputToken), res.Setup.Model)
	}
}

func TestColumnsThatTheUserNames(t *testing.T) {
	for _, c := range []struct{ requests, columns string }{
		{"t0,took,n,went,end\n1000,2000,10,yes,x\n3000,1000,20,yes,x\n4000,1000,5,no,x\n", "t0=start[ms] TOOK=latency[ms] n=output-tokens went=ok"},
		{"1,3,10,200\n3,4,20,200\n4,5,5,500\n", "1=start[s] 2=end[s] 3=output_tokens 4=status"},
		// The titles mislead.
		{"start_s,end_s,input_tokens,output_tokens,status,failed\n1,2,10,1,0,0\n3,1,20,1,0,0\n4,1,5,1,0,1\n", "end_s=latency input_tokens=output-tokens status=ignore"},
		{
			`{"t":1,"m":{"took":{"ms":2000},"n":10}}` + "\n" + `{"t":3,"m":{"took":{"ms":1000},"n":20}}` + "\n" + `{"t":4,"m":{"took":{"ms":1000}},"why":"timeout"}`,
			"t=start[s] m.took.ms=latency[ms] m.n=output-tokens why=error",
		},
	} {
		res, err := load(t, steadyPower(), c.requests, spec.Import{RequestColumns: strings.Fields(c.columns)})
		if err != nil {
			t.Errorf("%s: %v", c.columns, err)
			continue
		}
		got := fmt.Sprint(*res.Window.Seconds, res.Requests.OK, res.Requests.Failed, *res.Requests.OutputTokens)
		if got != "4 2 1 30" {
			t.Errorf("%s: got %s for the seconds, the good and failed requests and the tokens", c.columns, got)
		}
	}
	for columns, want := range map[string]string{
		"":                    "--request-column '2=latency[ms]'",
		"a=start b=latency":   "has no unit",
		"a=start z=end":       `names "z", but it has column 1 ("a")`,
		"a=start b=start":     "two columns as start",
		"a=begins":            "not understood",
		"a=output-tokens[ms]": "not understood",
	} {
		_, err := load(t, steadyPower(), "a,b\n1,2\n", spec.Import{RequestColumns: strings.Fields(columns)})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", columns, err, want)
		}
	}
}
