//go:build unix

package e2e

import (
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestThePythonPackageFromItsWheel(t *testing.T) {
	t.Parallel()
	testbench.Program(t, "ps")
	python, source := testbench.InstalledWheel(t), filepath.Join(testbench.Root(), "python")
	execute := func(t *testing.T, dir string, env []string, args ...string) (stdout, stderr string) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		var out, errs strings.Builder
		cmd := exec.CommandContext(ctx, python, append([]string{"-B"}, args...)...)
		cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = dir, &out, &errs, 10*time.Second
		cmd.Env = append(append(apart(t.TempDir()), env...), "PATH="+filepath.Dir(program)+":"+os.Getenv("PATH"))
		if err := cmd.Run(); err != nil {
			t.Fatalf("%v\n%s%s", err, &out, &errs)
		}
		return out.String(), errs.String()
	}
	// They mostly wait, so all share this test's one place among the parallel ones.
	var running sync.WaitGroup
	defer running.Wait()
	beside := func(name string, test func(*testing.T)) { running.Go(func() { t.Run(name, test) }) }

	beside("the three steps on real Ollama", func(t *testing.T) {
		address, exporter := ollamaOnACard(t)
		dir := t.TempDir()
		out, _ := execute(t, dir, []string{exporter, "OLLAMA_HOST=" + address, "MODEL=tiny"}, filepath.Join(source, "examples", "three_steps.py"))
		var watts, mean, margin, block, low, high, total float64
		var rows, skipped int
		_, err := fmt.Sscanf(out, "idle: %f W (simulated)\nrecorded: %d rows, and skipped %d runs\nestimate: %f J, give or take %f, on Simulated H100\nmeasured: %f J (%f to %f)\nin all: %f J",
			&watts, &rows, &skipped, &mean, &margin, &block, &low, &high, &total)
		testbench.Must(t, err)
		wantNear(t, watts/75, 1, 0.15)
		wantAtLeast(t, rows, estimate.MinRows)
		wantAtLeast(t, mean, 5)
		wantAbove(t, margin, 0)
		wantBelow(t, low, block)
		wantAbove(t, high, block)
		wantAbove(t, total, block)
		t.Log(out)
		f := profileFile{t, filepath.Join(dir, estimate.DefaultFile), []string{exporter}}
		if a := printed[estimate.Answer](f.start("estimate tiny 60 --json")); math.Abs(a.EnergyJ.Estimate.Value-mean) > 0.051 {
			t.Errorf("the command gives %+v, and the package %g", a.EnergyJ.Estimate, mean)
		}
	})

	tests, classes := filepath.Join(source, "tests"), 0
	for name, text := range files(t, tests) {
		module, isPython := strings.CutSuffix(name, ".py")
		if !isPython || !strings.HasPrefix(name, "test_") {
			continue
		}
		for _, class := range regexp.MustCompile(`(?m)^class (\w+)\(.*\n(?:(?: .*)?\n)*?    def test`).FindAllStringSubmatch(text, -1) {
			classes++
			beside(module+"."+class[1], func(t *testing.T) {
				_, report := execute(t, tests, nil, "-X", "dev", "-m", "unittest", module+"."+class[1])
				wantNoText(t, report, "Ran 0 tests")
				wantNoText(t, report, "Warning")
				wantNoText(t, report, "Traceback")
			})
		}
	}
	if classes == 0 {
		t.Errorf("%s holds no tests", tests)
	}
}
