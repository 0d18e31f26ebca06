//go:build unix

package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/job/doctor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func wantLines(t *testing.T, r *run, patterns ...string) {
	t.Helper()
	for line := range strings.Lines(r.stdout.String()) {
		if !regexp.MustCompile(`^(\[ok\] |\[(warn|fail)\] .* -> \S)`).MatchString(line) {
			t.Errorf("a line has no verdict, or no fix: %s", line)
		}
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)^" + pattern).MatchString(r.stdout.String()) {
			t.Errorf("no line matches %s in:\n%s", pattern, &r.stdout)
		}
	}
}

func TestTheDoctor(t *testing.T) {
	t.Parallel()
	t.Run("a healthy machine", func(t *testing.T) {
		_, env := standIns(t, testbench.NVML{Cards: 2, SMI: true}, map[string]float64{"slices 1": 1, "size": 7})
		var images []string
		for _, name := range engine.Names() {
			if image := engine.Lookup(name).Image; image != "" {
				images = append(images, image)
			}
		}
		docker := testbench.NewDocker(t, images...)
		testbench.Must(t, os.WriteFile(docker.Dir+"/nvidia-ctk", nil, 0o700))
		driver := strings.TrimPrefix(env[0], "LD_LIBRARY_PATH=")
		r := start(t, append(env, "PATH="+driver+":"+docker.Dir+":"+testbench.NewFaultyEngine(t).Dir, "HF_TOKEN="+hubToken), "doctor").wait(0)
		wantLines(t, r, `\[ok\] +container: docker`, `\[ok\] +engine: vllm runs in its image`, `\[ok\] +engine: llamacpp is installed`,
			`\[ok\] +toolkit: `, `\[ok\] +container-gpu: .* 2 GPUs`, `\[ok\] +hf-token: `, `\[(ok|warn)\] +disk: .*GB are free`)
		wantLines(t, r, `\[ok\] +driver: NVIDIA stand-in`, `\[ok\] +gpu: GPU 1 .*limited to 700 W`, `\[ok\] +mig: GPU 1 .*7g.20gb, MIG-0`,
			`\[ok\] +nvml: GPU 0 .* every (9\d|10\d) ms; 7\d\.\d W now, by its energy counter`, `\[ok\] +nvidia-smi: GPU 0 .* by its power alone`, `\[ok\] +counted: .*GPU 0.*GPU 1`)
		// How full the disk is cannot be stood in for.
		out := strings.ReplaceAll(r.stdout.String(), "[warn] disk", "")
		wantNoText(t, out, "[warn]")
		wantNoText(t, out, hubToken)
		wantEqual(t, len(files(t, r.cmd.Dir)), 0)
	})
	t.Run("a card that no container can have", func(t *testing.T) {
		_, env := standIns(t, testbench.NVML{Cards: 1}, nil)
		env = append(env, "PATH="+testbench.NewDocker(t, "own/image").Dir, "LLEM_IMAGE_VLLM=own/image", "STAND_IN_DOCKER_FAULT=no-toolkit")
		wantLines(t, start(t, env, "doctor").wait(0), `\[ok\] +engine: vllm .*own/image`, `\[warn\] engine: sglang .* -> .*--prepare`,
			`\[warn\] toolkit: `, `\[warn\] container-gpu: .*could not select device driver.* -> .*nvidia-ctk`, `\[warn\] hf-token: .* -> .*HF_TOKEN`)
	})
	t.Run("no daemon, and LLenergyMeasure's files", func(t *testing.T) {
		t.Parallel()
		dir := t.TempDir()
		testbench.Must(t, os.WriteFile(dir+"/.env", []byte("export HF_TOKEN="+hubToken+"\nOTHER=1\nLLEM_DOCKER_GPUS=all\n"), 0o600))
		r := &run{t: t, cmd: exec.CommandContext(t.Context(), program, "doctor")}
		r.cmd.Dir, r.cmd.Stdout, r.cmd.Env = dir, &r.stdout, append(apart(dir), "PATH="+testbench.NewDocker(t).Dir, "STAND_IN_DOCKER_FAULT=no-daemon")
		testbench.Must(t, r.cmd.Start())
		wantLines(t, r.wait(1), `\[warn\] container: .* -> .*systemctl start docker`, `\[warn\] engine: vllm .* -> .*pip install vllm.*WATTMARK_PYTHON`, `\[warn\] amd: not on this machine`, `\[warn\] llem: .env sets HF_TOKEN, LLEM_DOCKER_GPUS, but`)
		if strings.Contains(r.stdout.String(), hubToken) {
			t.Errorf("it shows the token: %s", &r.stdout)
		}
	})
	t.Run("a stale exporter", func(t *testing.T) {
		t.Parallel()
		r := start(t, nil, strings.Fields("doctor"+serve(t, "stale-exporter").metrics)...).wait(0)
		wantLines(t, r, `\[warn\] dcgm: .* -> .*DCGM_EXPORTER_INTERVAL=33`, `\[warn\] dcgm: .*throttling -> .*--dcgm-config`, `\[ok\] +counted: READY: .*\n\z`)
		if strings.Contains(r.stdout.String(), "not on this machine") {
			t.Errorf("a sensor that is absent, and not needed, is listed: %s", &r.stdout)
		}
	})
	t.Run("an exporter that pauses once", func(t *testing.T) {
		t.Parallel()
		s := serve(t)
		var pages atomic.Int64
		front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if pages.Add(1) == 20 {
				time.Sleep(800 * time.Millisecond)
				s.switchOn(t, "counter-restart") // so that nothing spans the pause
			}
			s.Handler().ServeHTTP(w, r)
		}))
		defer front.Close()
		wantLines(t, start(t, nil, "doctor", "--server-metrics-urls", front.URL).wait(0), `\[ok\] +dcgm: GPU 0 .* W now`)
	})
	t.Run("nothing to measure with, and nowhere to write", func(t *testing.T) {
		t.Parallel()
		wantLines(t, start(t, nil, "doctor", "-o", "/dev/null/results", "--sensor", "amd").wait(1), `\[fail\] amd: `, `\[fail\] results: .* -> .*-o`)
		var report doctor.Report
		testbench.Must(t, json.Unmarshal(start(t, nil, "doctor", "--json").wait(1).stdout.Bytes(), &report))
		c := report.Checks[len(report.Checks)-1]
		wantEqual(t, c.Name, "counted")
		wantEqual(t, c.Status, "fail")
		wantText(t, c.Fix, "cpu-model")
	})
}
