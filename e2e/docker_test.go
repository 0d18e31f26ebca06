//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/job/experiment"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

const hubToken = "hf_s3cr3tT0ken"

var vllmImage = engine.Lookup("vllm").Image

func firstMeasurement(t *testing.T) string {
	path, err := filepath.Abs(testbench.Data(t, "../configs/first-measurement.yaml"))
	testbench.Must(t, err)
	return path
}

// firstMeasurementUnrested is that file without the minute's rest, which has no flag.
func firstMeasurementUnrested(t *testing.T) string {
	text, err := os.ReadFile(firstMeasurement(t))
	testbench.Must(t, err)
	path := filepath.Join(t.TempDir(), "first-measurement.yaml")
	testbench.Must(t, os.WriteFile(path, append(text, "\noffline: {warmup: {thermal_floor_seconds: 0}}\n"...), 0o600))
	return path
}

func TestADryRunNeedsNoGPUOrDocker(t *testing.T) {
	t.Parallel()
	env := []string{"PATH=" + t.TempDir(), "HF_TOKEN=" + hubToken}
	r := start(t, env, "run", firstMeasurement(t), "--dry-run").wait(0)
	wantText(t, r.stdout.String(), "docker pull "+vllmImage, "docker run --rm", "-e HF_TOKEN ", "neither docker nor podman")
	if strings.Contains(r.stdout.String(), hubToken) || len(files(t, r.cmd.Dir)) > 0 {
		t.Errorf("it showed the token, or wrote something: %s", &r.stdout)
	}

	var v experiment.Preview
	r = start(t, append(env, "HF_ENDPOINT="+newHub(t, nil).URL), "run", firstMeasurement(t), "--dry-run", "--json").wait(0)
	testbench.Must(t, json.Unmarshal(r.stdout.Bytes(), &v))
	// GPT-2 has 124 million weights, and 50 sequences of 512 tokens cache 472 million numbers.
	gb := v.MemoryGB.Estimate
	wantKnown(t, gb)
	wantAtLeast(t, gb.Value, 1.1)
	wantAtMost(t, gb.Value, 2.5)
	wantEqual(t, v.Config.Traffic.Requests, 50)
	wantEqual(t, v.Config.Warmup.RestSeconds, 60)
}

func TestTheFirstMeasurement(t *testing.T) {
	const slice = "device=MIG-00000000-0000-0000-0000-000000000201"
	_, env := standIns(t, testbench.NVML{Cards: 2}, map[string]float64{"slices 1": 2, "size": 3})
	docker, home, cache := testbench.NewDocker(t), t.TempDir(), t.TempDir()
	env = append(env, "PATH="+docker.Dir, "HF_ENDPOINT="+newHub(t, longPrompts(60)).URL, "HF_HOME="+home, "WATTMARK_CACHE="+cache,
		"HF_TOKEN="+hubToken, "LLEM_DOCKER_GPUS="+slice)
	r := start(t, env, "run", firstMeasurementUnrested(t), "--baseline", "0", "--json").wait(0)
	res := r.result()

	// The fake engine's reply is as long as its prompt.
	c := res.Requests
	wantEqual(t, c.OK, 50)
	wantEqual(t, *c.InputTokens, 50*256)
	wantEqual(t, *c.OutputTokens, 50*256)
	wantEqual(t, len(unmeasured(t, res, journal.WarmUp)), 50)
	s := res.Setup
	wantEqual(t, s.Image, vllmImage)
	wantEqual(t, s.ImageDigest, testbench.DockerDigest)
	wantEqual(t, s.Interface, "batch")
	wantText(t, s.Dataset, aiEnergyScoreCommit)
	wantEqual(t, s.Software["python"]+" "+s.Software["torch"], "3.12.0 2.0.0+cu130")
	if indices(res) != "1" || !res.Energy.Devices[0].Slices[1].Chosen {
		t.Errorf("got %s", &r.stdout)
	}

	runs := docker.Calls(t, "run")
	if pulls := docker.Calls(t, "pull"); !slices.Equal(pulls, []string{"pull " + vllmImage}) || len(runs) != 1 {
		t.Fatalf("got %q and %q", pulls, runs)
	}
	wantText(t, r.stderr.String(), "Pulling from")
	wantText(t, runs[0], " --gpus "+slice+" ", " --shm-size 8g ", " -p 127.0.0.1:", " -e HF_TOKEN ", " -e HF_HOME="+home+" ",
		fmt.Sprintf(" -v %s:%[1]s ", home), " -v "+cache+"/engines/vllm", "/files:ro ", " --entrypoint python3 "+vllmImage+" ")
	wantText(t, docker.Read("env.json"), hubToken)
	if name := regexp.MustCompile(`--name (\S+)`).FindStringSubmatch(runs[0])[1]; !slices.Equal(docker.Calls(t, "rm"), []string{"rm -f " + name}) {
		t.Errorf("%s was not removed: %q", name, docker.Calls(t, "rm"))
	}
	if all := fmt.Sprint(files(t, r.cmd.Dir), files(t, cache), docker.Read("calls.jsonl"), &r.stdout, &r.stderr); strings.Contains(all, hubToken) {
		t.Error("the token is in the arguments, the result, the cache or the output")
	}
}

func TestAPreparedHostNeedsNoNetwork(t *testing.T) {
	t.Parallel()
	docker, hub, file, home := testbench.NewDocker(t), newHub(t, longPrompts(60)), firstMeasurementUnrested(t), t.TempDir()
	env := []string{"PATH=" + docker.Dir, "HF_ENDPOINT=" + hub.URL, "HF_HOME=" + home}
	offline := append(slices.Clone(env), "HF_HUB_OFFLINE=1")
	wantText(t, start(t, offline, "run", file).wait(2).stderr.String(), "--prepare")

	r := start(t, env, "run", file, "--prepare").wait(0)
	wantText(t, r.stdout.String(), testbench.DockerDigest, aiEnergyScoreCommit)
	weights, _ := filepath.Glob(home + "/hub/models--gpt2/snapshots/*/pytorch_model.bin")
	wantEqual(t, len(weights), 1)
	wantEqual(t, len(docker.Calls(t, "run")), 0)
	wantEqual(t, len(files(t, r.cmd.Dir)), 0)

	asked := hub.Requests.Load()
	res := start(t, offline, "run", file, "--json").wait(0).result()
	wantEqual(t, res.Requests.OK, 50)
	wantKnown(t, res.Compute.FLOPs.Estimate)
	wantEqual(t, hub.Requests.Load(), asked)
	wantEqual(t, len(docker.Calls(t, "pull")), 1)
	wantText(t, docker.Read("env.json"), `"HF_HUB_OFFLINE": "1"`)
}

func TestOnlyTheEnginesCardsCount(t *testing.T) {
	// The last card is in slices, so CUDA's numbers are not the driver's. Docker's are.
	_, mixed := standIns(t, testbench.NVML{Cards: 8}, map[string]float64{"slices 7": 1, "size": 7})
	alike := testbench.NVML{Cards: 8}.Start(t)
	wsl := t.TempDir()
	testbench.Must(t, os.MkdirAll(filepath.Join(wsl, "class", "misc", "dxg"), 0o700))
	const uuid, two = "GPU-00000000-0000-0000-0000-00000000000", "vllm.engine_params.tensor_parallel_size=2"
	for name, c := range map[string]struct {
		host                          []string
		env, settings, flags, counted string
		given, inside                 string
	}{
		"one of eight":         {host: alike, counted: "0", given: "device=" + uuid + "0"},
		"tensor parallel":      {host: alike, settings: two, counted: "01", given: `"device=` + uuid + "0," + uuid + `1"`},
		"CUDA_VISIBLE_DEVICES": {host: alike, env: "CUDA_VISIBLE_DEVICES=5,3", counted: "5", given: "device=" + uuid + "5"},
		"the gpus flag":        {host: alike, env: "CUDA_VISIBLE_DEVICES=5", flags: "--gpus 6,2", settings: two, counted: "26", given: `"device=` + uuid + "6," + uuid + `2"`},
		"all of them offered":  {host: alike, env: "LLEM_DOCKER_GPUS=all", counted: "0", given: "all", inside: "0"},
		"WSL has only all":     {host: alike, env: "WATTMARK_SYSFS=" + wsl, flags: "--gpus 3", counted: "3", given: "all", inside: "3"},
		"two of them offered":  {host: mixed, env: `LLEM_DOCKER_GPUS="device=4,2"`, counted: "4", given: `"device=4,2"`, inside: "1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			docker := testbench.NewDocker(t, vllmImage)
			env := slices.Concat(c.host, strings.Fields(c.env), []string{"PATH=" + docker.Dir})
			res := runSettings(t, env, "engine=vllm task.model=gpt2 "+c.settings+localDataset(t, 2), strings.Fields(c.flags)...).wait(0).result()
			var inside map[string]string
			testbench.Must(t, json.Unmarshal([]byte(docker.Read("env.json")), &inside))
			if indices(res) != c.counted || inside["CUDA_VISIBLE_DEVICES"] != c.inside {
				t.Errorf("cards %q count, and the engine has %v", indices(res), inside)
			}
			wantText(t, docker.Calls(t, "run")[0], " --gpus "+c.given+" ")
		})
	}
	t.Run("too few", func(t *testing.T) {
		t.Parallel()
		env := append(slices.Clone(alike), "PATH="+testbench.NewDocker(t).Dir)
		wantText(t, runSettings(t, env, "engine=vllm task.model=gpt2 "+two, "--gpus", "3").wait(2).stderr.String(), "need 2 GPUs")
	})
}

func TestWithoutDockerARunStopsBeforeAnyDownload(t *testing.T) {
	t.Parallel()
	docker, hub := testbench.NewDocker(t), newHub(t, nil)
	for setting, fix := range map[string]string{
		"PATH=" + t.TempDir():             "install Docker",
		"STAND_IN_DOCKER_FAULT=no-daemon": "systemctl start docker",
		"STAND_IN_DOCKER_FAULT=denied":    "usermod -aG docker",
	} {
		r := start(t, []string{"PATH=" + docker.Dir, "HF_ENDPOINT=" + hub.URL, setting}, "run", firstMeasurement(t)).wait(1)
		wantText(t, r.stderr.String(), fix)
		if hub.Requests.Load() > 0 || len(docker.Calls(t, "pull")) > 0 || len(files(t, r.cmd.Dir)) > 0 {
			t.Errorf("with %s it went on: %s", setting, &r.stderr)
		}
	}
}

func TestAContainerThatCannotHaveAGPU(t *testing.T) {
	t.Parallel()
	env := []string{"PATH=" + testbench.NewDocker(t, vllmImage).Dir, "STAND_IN_DOCKER_FAULT=no-toolkit"}
	res := runSettings(t, env, "engine=vllm task.model=gpt2"+localDataset(t, 2)).wait(1).result()
	wantText(t, res.Error, "install the NVIDIA Container Toolkit")
	wantText(t, res.EngineLog, "could not select device driver")
}

func TestDockersCardsBindAProcessToo(t *testing.T) {
	_, env := standIns(t, testbench.NVML{Cards: 4}, nil)
	l := newLab(t, "engine: vllm\ntask: {model: m}\nrunners: {vllm: process}", env...)
	for variables, want := range map[string]string{
		"LLEM_DOCKER_GPUS=device=2":                        "CUDA_VISIBLE_DEVICES=2 ",
		"LLEM_DOCKER_GPUS=device=2 CUDA_VISIBLE_DEVICES=3": "CUDA_VISIBLE_DEVICES=3 ",
		"LLEM_DOCKER_GPUS=device=MIG-1234":                 "this machine has none such",
	} {
		if plan := start(t, append(strings.Fields(variables), l.env...), "run", l.file, "--dry-run", "--json").wait(0).stdout.String(); !strings.Contains(plan, want) {
			t.Errorf("%s: want %q in %s", variables, want, plan)
		}
	}
	start(t, append(l.env, "CUDA_VISIBLE_DEVICES=7"), "run", l.file, "--skip-preflight").wait(2).says(`the GPU "7"`)
}
