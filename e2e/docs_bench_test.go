//go:build unix

package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// This file runs one of the manual's commands, and has all that is changed in one: the addresses,
// the engine, and flags that make it brief. The files that commands name are beside the released manual
// that first named them, or else in testdata/manual.

// A manualBench holds what the commands share.
type manualBench struct {
	hub  string
	kept string // a folder for what made holds
	made map[string]*sync.Once
}

// makers is how to make each thing that a command may expect from an earlier one.
var makers = map[string][]string{
	"run":      {"profile -m my-model --endpoint-type chat --streaming --synthetic-input-tokens-stddev 100 -o made"},
	"scored":   {"profile -m my-model --endpoint-type chat --input-file questions.csv --accuracy contains --repeat-prompts --extra-inputs temperature:0 -o made"},
	"study":    {"run study.yaml -o made"},
	"profiles": {"record chat --from tokens.csv", "record resize --from magnitudes.csv"},
}

func newManualBench(t *testing.T) *manualBench {
	b := &manualBench{hub: newHub(t, longPrompts(100)).URL, kept: t.TempDir(), made: map[string]*sync.Once{}}
	for kind := range makers {
		b.made[kind] = new(sync.Once)
	}
	return b
}

// A desk is a folder with the manual's files, and a simulator, for one command.
type desk struct {
	t        *testing.T
	dir, url string
	env      []string
}

func (b *manualBench) desk(t *testing.T, dir string) *desk {
	released, _ := filepath.Glob(filepath.Join(testbench.Root(), "testdata", "released", "manual-*", "files"))
	unreleased, _ := filepath.Glob(filepath.Join("testdata", "manual"))
	for _, folder := range slices.Concat(released, unreleased) {
		testbench.Must(t, os.CopyFS(dir, os.DirFS(folder)))
	}
	d := &desk{t: t, dir: dir, url: serve(t).url}
	d.env = append(apart(t.TempDir()), "PATH="+filepath.Join(dir, "bin"), "HF_ENDPOINT="+b.hub, "WATTMARK_DCGM_URL="+d.url+"/metrics")
	return d
}

// have returns the folder in which that kind of thing has been made.
func (b *manualBench) have(t *testing.T, kind string) string {
	dir := filepath.Join(b.kept, kind)
	b.made[kind].Do(func() {
		d := b.desk(t, dir)
		for _, line := range makers[kind] {
			d.run(d.shorten(strings.Fields(line)))
		}
	})
	return dir
}

var (
	assignment = regexp.MustCompile(`^[A-Z_]+=`)
	resultName = regexp.MustCompile(`^(DIR|before|after|results/[^/]+)$`)
)

func (b *manualBench) try(t *testing.T, words []string) {
	d, planned := b.desk(t, t.TempDir()), exempt(onlyPlanned, words) >= 0
	var variables []string
	for ; words[0] == "sudo" || assignment.MatchString(words[0]); words = words[1:] {
		variables = append(variables, words[0])
	}
	d.env = append(slices.DeleteFunc(variables, func(v string) bool { return v == "sudo" }), d.env...) // ours win
	var args []string
	switch line := strings.Join(words, " "); {
	case words[0] == "wattmark" && len(words) > 1:
		args = slices.Clone(words[1:])
	case strings.HasPrefix(line, "go run ./cmd/wattmark "):
		args = slices.Clone(words[3:])
	case words[0] == "curl" && strings.Contains(line, "/wattmark/"):
		b.giveProfiles(d, "wattmark-profiles.toml")
		_, route, _ := strings.Cut(line, "/wattmark/")
		// The page's proxy would have learnt this profile from traffic.
		d.askProxy(strings.Replace("/wattmark/"+route, "estimate?", "estimate?profile=chat&", 1))
		return
	default:
		t.Fatal("the test cannot run this; if that cannot be helped, add it to notRun with the reason")
	}
	b.provide(d, args)
	args = d.aim(args)
	plan := slices.Concat(args, []string{"--dry-run", "--sensor", "dcgm"})
	switch engine := slices.Index(args, "-e"); {
	case slices.Contains(args, "--power-limits"): // of a stand-in card, which the simulator would not be given
		d.env = append(d.env, testbench.NVML{Cards: 1, Answer: limitsOnly}.Start(t)...)
		d.run(slices.Concat(args, []string{"--dry-run", "--sensor", "nvml", "-e", "vllm", "-m", "gpt2"}))
	case planned:
		d.run(plan)
	case args[0] == "sim" || args[0] == "proxy" || args[0] == "watch":
		d.serving(d.shorten(args), func(string) {})
	case args[0] == "run" && engine > 0 && args[engine+1] != "sim": // its own engine is planned, and the simulator run
		d.run(plan)
		fallthrough
	default:
		d.run(d.shorten(args))
	}
}

// provide puts on the desk what earlier commands would have left there, and expands a * to it.
func (b *manualBench) provide(d *desk, args []string) {
	switch {
	case args[0] == "estimate" || args[0] == "capacity" || args[0] == "profiles":
		b.giveProfiles(d, "wattmark-profiles.toml")
		for _, arg := range args {
			if strings.HasSuffix(arg, ".toml") {
				b.giveProfiles(d, arg)
			}
		}
	case args[0] == "bill":
		args[1], _ = writeFleet(d.t, 1, 2, "search")
		month := slices.Index(args, "--month")
		if month > 0 {
			args[month+1] = october.Format("2006-01")
		}
	case args[0] == "study" && slices.Contains(args, "init"):
		testbench.Must(d.t, os.Remove(filepath.Join(d.dir, "study.yaml")))
	case slices.Contains(args, "--detach"):
		args[1] = "cluster.yaml"
	}
	kind := "run"
	if args[0] == "study" || slices.Contains(args, "results/20270115-093000-study") || slices.Contains(args, "runs") || slices.Contains(args, "experiments") || slices.Contains(args, "--resume-dir") {
		kind = "study"
	}
	if slices.Contains(args, "results/full") {
		kind = "scored"
	}
	for i, arg := range args {
		if strings.HasSuffix(arg, "/best.yaml") {
			args[i] = "experiment.yaml"
		} else if resultName.MatchString(arg) && args[i-1] != "-o" {
			made, _ := filepath.Glob(filepath.Join(b.have(d.t, kind), "made", "*"))
			if len(made) != 1 {
				d.t.Fatalf("no %s could be made", kind)
			}
			args[i] = strings.ReplaceAll(arg, "*", "one")
			testbench.Must(d.t, os.CopyFS(filepath.Join(d.dir, args[i]), os.DirFS(made[0])))
		}
	}
}

func (b *manualBench) giveProfiles(d *desk, name string) {
	text, err := os.ReadFile(filepath.Join(b.have(d.t, "profiles"), "wattmark-profiles.toml"))
	testbench.Must(d.t, err)
	testbench.Must(d.t, os.WriteFile(filepath.Join(d.dir, filepath.Base(name)), text, 0o600))
}

// aim puts the desk's simulator in place of every address.
func (d *desk) aim(written []string) (args []string) {
	flag := ""
	for _, arg := range written {
		switch {
		case flag == "--":
		case strings.HasPrefix(arg, "-"):
			if flag = arg; strings.Contains(arg, "=") {
				d.t.Fatalf("write %s with a space, so that an address in it cannot be missed", arg)
			}
		case arg == "…":
			args = append(args, "-m", "my-model", "--endpoint-type")
			arg = "chat"
		case flag == "-u" || flag == "--url" || flag == "--upstream":
			arg = d.url
		case strings.HasPrefix(flag, "--server-metrics-url"):
			arg = d.url + "/metrics"
		case flag == "--replica":
			address, _, _ := strings.Cut(arg, ",")
			arg = d.url + strings.TrimPrefix(arg, address)
		case flag == "--listen":
			arg = "127.0.0.1:0"
		}
		args = append(args, arg)
	}
	return args
}

// shorten makes a command brief, and names the server and the sensor where it leaves them to the defaults.
func (d *desk) shorten(args []string) []string {
	var child []string
	if dash := slices.Index(args, "--"); dash >= 0 {
		args, child = slices.Clone(args[:dash]), args[dash:]
	}
	has := func(flags ...string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(flags, arg) })
	}
	shrink := func(flag, value string) {
		if at := slices.Index(args, flag); at >= 0 {
			args[at+1] = value
		}
	}
	// add takes flags, each with its value, and puts them in place of any that the command has.
	add := func(flags string) {
		for pair := range slices.Chunk(strings.Fields(flags), 2) {
			if len(pair) == 2 && has(pair[0]) {
				shrink(pair[0], pair[1])
			} else {
				args = append(args, pair...)
			}
		}
	}
	reads := true
	switch args[0] {
	case "profile", "analyze", "config":
		add("--baseline 1s -u " + d.url)
		if !has("--osl", "--output-tokens-mean") {
			add("--osl 8")
		}
		for flag, value := range map[string]string{"--osl": "8", "--request-count": "16", "--benchmark-duration": "1", "--num-sessions": "8", "--session-turn-delay-mean": "10", "-p": "200", "--sweep-range": "1:2", "--sweep-list": "1,2", "--cycles": "1"} {
			shrink(flag, value)
		}
		if has("--highest-load") { // one run, at the top of its range
			add("--request-count 16 --sweep-range 2:10 --request-rate 10 --slo-ttft 60000 --slo-tpot 60000")
		}
	case "run", "tune":
		file := slices.ContainsFunc(args, func(arg string) bool { return strings.HasSuffix(arg, ".yaml") || strings.HasPrefix(arg, "results/") })
		if reads = false; has("--schema") || !file && has("sim") {
			break
		}
		if !file {
			add("experiment.yaml")
		}
		shrink("-e", "sim")
		shrink("-n", "4")
		shrink("--cycles", "2")
	case "measure":
		add("--baseline 1s")
		shrink("--repeat", "2")
	case "idle":
		add("--interval 1s --batches 2 --repetitions 1")
	case "record":
		if reads = !has("--from"); reads {
			add("--baseline 1s --batches 2 --repetitions 1")
		}
		if has("-u", "--url") {
			add("--max-output-tokens 16 --max-concurrency 0")
		}
		if child != nil { // a row needs an energy, and no sensor resolves the stand-in's few milliseconds
			child = slices.Insert(child, 1, "/bin/sh", "-c", `/bin/sleep 0.3; exec "$@"`, "sh")
		}
	case "proxy", "watch":
		add("--baseline 1s --listen 127.0.0.1:0")
	case "sim":
		add("--listen 127.0.0.1:0")
		reads = false
	case "doctor", "estimate":
		reads = !has("--dcgm-config")
	default:
		reads = false
	}
	if reads && !has("--sensor") {
		add("--sensor dcgm")
	}
	return append(args, child...)
}

func (d *desk) command(args []string) *run {
	ctx, cancel := context.WithTimeout(d.t.Context(), 2*time.Minute)
	d.t.Cleanup(cancel)
	r := &run{t: d.t, cmd: exec.CommandContext(ctx, program, args...)}
	r.cmd.Dir, r.cmd.Env, r.cmd.Stderr = d.dir, d.env, &r.stderr
	r.cmd.SysProcAttr = ownGroup(args)
	return r
}

func (d *desk) run(args []string) *run {
	r := d.command(args)
	r.cmd.Stdout = &r.stdout
	testbench.Must(d.t, r.cmd.Start())
	r.wait(0)
	if r.stdout.Len()+len(r.stderr.String()) == 0 {
		d.t.Errorf("%q printed nothing", args)
	}
	return r
}

// serving starts a server, uses it at the address that it announces, and interrupts it.
func (d *desk) serving(args []string, use func(url string)) {
	r := d.command(args)
	out, err := r.cmd.StdoutPipe()
	testbench.Must(d.t, err)
	testbench.Must(d.t, r.cmd.Start())
	line, _ := bufio.NewReader(out).ReadString('\n')
	if url := regexp.MustCompile(`http://[\d.:]+`).FindString(line); url != "" {
		use(url)
	} else {
		d.t.Errorf("it announced no address: %q", line)
	}
	_ = r.cmd.Process.Signal(os.Interrupt) // if it has ended, its status says why
	_, _ = io.Copy(&r.stdout, out)
	r.wait(0)
}

func (d *desk) askProxy(route string) {
	d.serving(d.shorten([]string{"proxy", "--upstream", d.url}), func(url string) {
		request, err := http.NewRequestWithContext(d.t.Context(), http.MethodGet, url+route, nil)
		testbench.Must(d.t, err)
		reply, err := http.DefaultClient.Do(request)
		testbench.Must(d.t, err)
		defer reply.Body.Close()
		if body, _ := io.ReadAll(reply.Body); reply.StatusCode != http.StatusOK {
			d.t.Errorf("%s: %s", reply.Status, body)
		}
	})
}

// load gives a page's file to the command that reads it, as it is written.
func (b *manualBench) load(t *testing.T, block codeBlock) {
	d, name := b.desk(t, t.TempDir()), "block."+block.language
	testbench.Must(t, os.WriteFile(filepath.Join(d.dir, name), []byte(block.text), 0o600))
	switch {
	case block.language == "toml":
		d.run([]string{"profiles", "--profiles", name})
	case strings.Contains(block.text, "model_names"):
		d.run(d.shorten([]string{"config", "-f", name}))
	default:
		args := []string{"study", "plan", name, "--json"}
		if !strings.Contains(block.text, "model:") { // a section by itself
			args = append(args, "-m", "gpt2")
		}
		var plan struct{ Experiments, Skipped []json.RawMessage }
		r := d.run(args)
		if testbench.Must(t, json.Unmarshal(r.stdout.Bytes(), &plan)); len(plan.Experiments) == 0 || len(plan.Skipped) > 0 {
			t.Errorf("it has cells that cannot run: %s", &r.stdout)
		}
	}
}

// limitsOnly answers for a card that allows a power limit of 100 to 700 W, and a clock of up to 1,980 MHz.
func limitsOnly(quantity string, _ int) (string, float64) {
	if watts, known := map[string]float64{"power": 70, "limit": 700, "least_limit": 100, "most_limit": 700, "fastest_clock": 1980}[quantity]; known {
		return testbench.NVMLOK, watts
	}
	return testbench.NVMLUnsupported, 0
}
