//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestAnExperimentInPodman(t *testing.T) {
	t.Parallel()
	podman := testbench.NewPodman(t, "llama-server")
	env := append([]string{"WATTMARK_CACHE=" + t.TempDir()}, podman.Env...)
	settings := sixPrompts(t) + tinyLlama(t) + "runners.llamacpp=container:" + podman.Image
	containers := func() string { return podman.Run(t, "ps", "--all", "--format", "{{.Names}} {{.Status}}") }
	stop := func(signal syscall.Signal) *run {
		r := runSettings(t, env, settings, "--baseline", "1h")
		r.dir() // which is made once the engine is ready
		r.signal(signal)
		return r
	}

	stop(syscall.SIGKILL).wait(-1)
	if left := containers(); !strings.Contains(left, " Up ") {
		t.Fatalf("kill -9 left nothing to clear: %q", left)
	}
	r := stop(syscall.SIGINT).wait(130)
	if left := containers(); left != "" || r.result().Status != journal.Interrupted {
		t.Errorf("after the next run and a Ctrl-C there are %q, and %s", left, &r.stdout)
	}
	wantText(t, r.stderr.String(), "Cleared what a killed run had left")

	res := runSettings(t, env, settings).wait(0).result()
	checkSix(t, res, true)
	s := res.Setup
	wantEqual(t, s.Runner, "container")
	wantEqual(t, s.Image, podman.Image)
	wantEqual(t, len(s.ImageDigest), len("sha256:")+64)
	wantEqual(t, containers(), "")
}

func TestAHubCacheThatIsALinkWorksInPodman(t *testing.T) {
	t.Parallel()
	podman := testbench.NewPodman(t, "llama-server")
	home, otherDisk := t.TempDir(), t.TempDir()
	testbench.Must(t, os.Symlink(otherDisk, filepath.Join(home, "hub")))
	model := filepath.Join(home, "hub", "tiny.gguf")
	testbench.Must(t, os.Rename(testbench.TinyModel(t), model))
	env := append([]string{"HF_HOME=" + home}, podman.Env...)
	settings := sixPrompts(t) + tinyLlama(t) + "task.model=" + model + " runners.llamacpp=container:" + podman.Image
	checkSix(t, runSettings(t, env, settings).wait(0).result(), true)
}

func TestAnExperimentInApptainer(t *testing.T) {
	t.Parallel()
	image, env := testbench.Apptainer(t, "llama-server")
	res := runSettings(t, env, sixPrompts(t)+tinyLlama(t)+"runners.llamacpp=apptainer:"+image).wait(0).result()
	checkSix(t, res, true)
	if res.Setup.Runner != "apptainer" || res.Setup.Image != image {
		t.Errorf("got %+v", res.Setup)
	}
}
