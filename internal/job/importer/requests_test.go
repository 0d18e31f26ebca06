package importer

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func steadyPower() string {
	return "time_s,watts\n" + rows(101, func(i int) string { return fmt.Sprintf("%.1f,%.2f", float64(i)/10, noisy(100, i)) })
}

func TestEveryColumnThatTellsOfAFailure(t *testing.T) {
	// Each has its titles, the cells of a good request, and those of a failed one.
	for _, c := range [][3]string{
		{"http_status", "200", "503"},
		{"HTTP Status", "200 OK", "429 Too Many Requests"},
		{"http_code", "200", "000"},
		{"statusCode", "200.0", "500.0"},
		{"failed", "False", "True"},
		{"failed", "", "1"},
		{"is_error", "0", "1"},
		{"timed_out", "no", "yes"},
		{"error_message", "", "timeout"},
		{"errors", "[]", "['timeout']"},
		{"error_code", "0", "13"},
		{"finish_reason", "length", "abort"},
		{"outcome", "success", "errored"},
		{"status,http_status", "done,200", "done,500"},
		{"ok,failed", "true,false", "true,true"},
	} {
		requests := fmt.Sprintf("start_s,end_s,output_tokens,%s\n1,2,10,%s\n2,3,10,%s\n3,4,10,%[2]s\n", c[0], c[1], c[2])
		res, err := load(t, steadyPower(), requests, spec.Import{})
		if err != nil {
			t.Errorf("%s: %v", c[0], err)
		} else if got := fmt.Sprint(res.Requests.OK, res.Requests.Failed, *res.Requests.OutputTokens); got != "2 1 20" {
			t.Errorf("%s: got %s good requests, failures and tokens", c[0], got)
		}
	}
}

func TestModelsAndTenantsAreKept(t *testing.T) {
	const requests = "start_s,end_s,output_tokens,Model,tenant_id,prompt\n1,2,10,small,red,\"a, b\nc, d\n\"\n2,3,30,large,,\"e\"\n3,4,10,small,blue,\"1,2\n3,4\n\"\n"
	res, err := load(t, steadyPower(), requests, spec.Import{})
	testbench.Must(t, err)
	run, err := folder.OpenRun(res.Dir)
	testbench.Must(t, err)
	var got []string
	testbench.Must(t, store.RequestRows(run).Each(func(r store.RequestRow) error {
		tenant := "none"
		if r.Tenant != nil {
			tenant = *r.Tenant
		}
		got = append(got, *r.Model+" "+tenant)
		return nil
	}))
	if !slices.Equal(got, []string{"small red", "large none", "small blue"}) {
		t.Errorf("got %q", got)
	}
	if len(res.ByModel) != 2 {
		t.Errorf("got %+v", res.ByModel)
	}

	res, err = load(t, steadyPower(), strings.ReplaceAll(requests, "large", "small"), spec.Import{})
	testbench.Must(t, err)
	if res.Setup.Model != "small" {
		t.Errorf("with one model: got %q", res.Setup.Model)
	}
}

func TestRequestTimesThatMayBeMillisecondsAreRefused(t *testing.T) {
	_, err := load(t, steadyPower(), "start,end\n0,2000\n2000,9000\n", spec.Import{})
	if !strings.Contains(fmt.Sprint(err), "name the columns start_ms and end_ms") {
		t.Errorf("got %v", err)
	}
}
