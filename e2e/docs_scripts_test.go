//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// This file runs the manual's scripts, which need a shell and jq.

// The tests know each script by a phrase in it.
const (
	scriptForCI = "| jq -r .dir"
	sumOfADay   = "jq -s 'map(.energy)"
)

// scripts is every version of a script: today's first, and then the released ones that differ.
func scripts(t *testing.T, phrase string) (versions []string) {
	testbench.Program(t, "jq")
	for _, p := range slices.Concat(readManual(t), releasedManuals(t)) {
		for _, block := range p.blocks {
			if block.language == "text" && strings.Contains(block.text, phrase) && !slices.Contains(versions, block.text) {
				versions = append(versions, block.text)
			}
		}
	}
	if len(versions) == 0 {
		t.Fatalf("no script has %q", phrase)
	}
	return versions
}

func TestTheManualsScriptForCI(t *testing.T) {
	t.Parallel()
	for _, script := range scripts(t, scriptForCI) {
		tryTheScriptForCI(t, script)
	}
}

func tryTheScriptForCI(t *testing.T, script string) {
	url := newSpy(t, nil).url
	baseline := analyze(t, url, "--sweep-list 1").wait(0).study().Dir
	script = strings.NewReplacer("200 --cycles 5", "8 --cycles 2 --sensor none --baseline 0", "compare baseline", "compare "+baseline).Replace(script)
	env := []string{"URL=" + url, "PATH=" + filepath.Dir(program) + ":" + os.Getenv("PATH")}
	r := runIn(t, t.TempDir(), env, testbench.Program(t, "bash"), "-c", script).wait(2)
	wantText(t, r.stdout.String()+r.stderr.String(), "no energy: run 1 has none", "1 run against 2", "wattmark: j_per_output_token cannot be held")
}

func TestTheManualsSumOfADay(t *testing.T) {
	t.Parallel()
	for _, script := range scripts(t, sumOfADay) {
		tryTheSumOfADay(t, script)
	}
}

func tryTheSumOfADay(t *testing.T, script string) {
	dir := t.TempDir()
	stored, err := os.ReadFile(filepath.Join(testbench.Root(), "testdata", "released", "formats-1", "run", "result.json"))
	testbench.Must(t, err)
	var one result.Result
	testbench.Must(t, json.Unmarshal(stored, &one))
	unknown := `{"format": "wattmark.result/1", "status": "complete", "energy": {"basis": "modelled", "scope": ["cpu"], "total_j": {"value": null, "reason": "a gap"}}}`
	for i, text := range []string{string(stored), string(stored), unknown} {
		period := filepath.Join(dir, "results", fmt.Sprintf("20270115-0%d0000-proxy", i))
		testbench.Must(t, os.MkdirAll(period, 0o700))
		testbench.Must(t, os.WriteFile(filepath.Join(period, "result.json"), []byte(text), 0o600))
	}
	sums := json.NewDecoder(&runIn(t, dir, []string{"PATH=" + filepath.Dir(program) + ":" + os.Getenv("PATH")}, testbench.Program(t, "bash"), "-c", script).wait(0).stdout)
	var modelled, simulated struct {
		TotalJ *struct{ Value, High float64 } `json:"total_j"`
	}
	testbench.Must(t, sums.Decode(&modelled))
	testbench.Must(t, sums.Decode(&simulated))
	if modelled.TotalJ != nil {
		t.Errorf("a sum with an unknown part is %+v; want null", modelled.TotalJ)
	}
	each := one.Energy.TotalJ.Estimate
	want := struct{ Value, High float64 }{2 * each.Value, 2 * each.High}
	if *simulated.TotalJ != want {
		t.Errorf("got %+v; want %+v", *simulated.TotalJ, want)
	}
}
