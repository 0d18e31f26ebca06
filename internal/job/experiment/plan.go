package experiment

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/hf/hub"
	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/secret"
)

// Host is the machine around a run.
type Host struct {
	Getenv func(string) string
	// CacheDir keeps what one run leaves for the next; LockDir is shared between users.
	CacheDir, LockDir string
	// Downloads is where their progress is shown.
	Downloads io.Writer
	// Transport reaches the server and the exporters. Nil is the network.
	Transport http.RoundTripper
	// Usage tells how long this process has run, and waited to. Nil asks the system.
	Usage func() (cpu, waited *time.Duration)
}

// Python is the interpreter for an engine that runs as a process.
func (h Host) Python() string { return cmp.Or(h.Getenv("WATTMARK_PYTHON"), "python3") }

// Runner returns one of a kind, with its images in the cache.
func (h Host) Runner(kind string) runner.Runner {
	return runner.New(kind, filepath.Join(h.CacheDir, "images"))
}

// Hub is the client for models and datasets.
func (h Host) Hub() *hub.Client {
	client := hub.New(h.Getenv)
	shown := map[string]int64{}
	client.Progress = func(file string, done, total int64) {
		if tenth := 10 * done / max(total, 1); total > 0 && (shown[file] == 0 || tenth >= shown[file]) {
			shown[file] = tenth + 1
			fmt.Fprintf(h.Downloads, "Downloading %q: %d %% of %.1f MB\n", file, 10*tenth, float64(total)/1e6)
		}
	}
	client.Retrying = func(message string) { fmt.Fprintln(h.Downloads, message) }
	return client
}

// Installed returns why an engine cannot run as a process here, or nil.
func (h Host) Installed(ctx context.Context, e engine.Engine) error {
	switch {
	case e.Module != "" && !runner.HasModule(ctx, h.Python(), e.Module):
		return fmt.Errorf("%s cannot import %s; %s, or name another Python in WATTMARK_PYTHON", h.Python(), e.Module, e.Install)
	case e.Program != "" && runner.Find(e.Program) != nil:
		return fmt.Errorf("%s is not on PATH; %s", e.Program, e.Install)
	}
	return nil
}

// A plan is an experiment, with all chosen that its settings leave open.
type plan struct {
	cfg    spec.Experiment
	host   Host
	hub    *hub.Client
	engine engine.Engine
	runner runner.Runner // nil for a server that is already running
	// model is as the engine is given it: a name, or an absolute path.
	model string
}

// newPlan runs an engine as a process if it is installed, and otherwise in a container.
func newPlan(ctx context.Context, cfg spec.Experiment, host Host) (*plan, error) {
	p := &plan{cfg: cfg, host: host, hub: host.Hub(), engine: engine.Lookup(cfg.Engine), model: cfg.Model}
	if cfg.Engine == engine.Endpoint {
		return p, nil
	}
	l := &p.cfg.Launch
	if l.Runner == "" {
		l.Runner = runner.InContainer
		if l.Image == "" && host.Installed(ctx, p.engine) == nil {
			l.Runner = runner.OnHost
		}
	}
	p.runner = host.Runner(l.Runner)
	if l.Runner == runner.OnHost {
		if !l.Inside {
			l.Image = ""
		}
		// A process keeps to Docker's cards too, unless it has been given its own.
		if _, own := cfg.Measurement.Visible[meter.CUDAVisible]; own || len(cfg.Measurement.GPUs) > 0 || p.engine.MetricsPath != "" {
			l.DockerGPUs = ""
		}
	} else if l.Image = cmp.Or(l.Image, p.engine.Image); l.Image == "" {
		return nil, fmt.Errorf("%s has no default image; give one under images, or run it as a process", cfg.Engine)
	}
	if l.DockerGPUs != "" && len(cfg.Measurement.GPUs) > 0 {
		return nil, fmt.Errorf("LLEM_DOCKER_GPUS and --gpus (or measurement.gpus) both choose the engine's cards; keep one")
	}
	switch _, err := os.Stat(cfg.Model); {
	case p.engine.MetricsPath != "": // it takes any name
	case err == nil:
		p.model, err = filepath.Abs(cfg.Model)
		if err != nil {
			return nil, err
		}
	case filepath.IsAbs(cfg.Model) || strings.HasPrefix(cfg.Model, ".") || strings.HasPrefix(cfg.Model, "-") || hub.IsGGUF(cfg.Model) && !strings.Contains(cfg.Model, ":"):
		return nil, fmt.Errorf("the model %s does not exist; check the path, or give a hub id such as org/name", cfg.Model)
	}
	if p.engine.RefusesGGUF && hub.IsGGUF(cfg.Model) {
		return nil, fmt.Errorf("%s is a GGUF file, and %s takes a folder or a hub id; add -e llamacpp or -e ollama", cfg.Model, cfg.Engine)
	}
	p.cfg.Endpoint.Type = cmp.Or(cfg.Endpoint.Type, p.engine.EndpointType)
	return p, nil
}

func (p *plan) inImage() bool { return p.runner != nil && p.runner.Kind() != runner.OnHost }

// batched reports whether the prompts go through the engine's own batch API.
func (p *plan) batched() bool { return p.cfg.ServingMode == spec.Offline && p.engine.HasWorker() }

// preflight finds within seconds what would stop the engine from starting.
func (p *plan) preflight(ctx context.Context) error {
	switch {
	case p.runner == nil || p.cfg.Launch.SkipPreflight || p.cfg.Launch.Inside:
		return nil
	case !p.inImage():
		return p.host.Installed(ctx, p.engine)
	}
	err := p.runner.Check(ctx)
	if err != nil && p.engine.Install != "" && p.runner.Kind() == runner.InContainer {
		return fmt.Errorf("%w (which needs: %s)", err, p.engine.Install)
	}
	return err
}

// checkArguments refuses a credential that would be among the engine's arguments, which every user of the host can read.
func (p *plan) checkArguments() error {
	if p.runner == nil {
		return nil
	}
	workspace := runner.NewWorkspace(p.host.CacheDir)
	arguments := func(params map[string]any) []string {
		other := *p
		other.cfg.Launch.Params = params
		l, _ := other.launch(workspace, 0, placement{}) // check has reported any fault
		return l.command.Args
	}
	given := p.cfg.Launch.Params
	plain := arguments(given)
	masked := secret.Fields(given)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if spec.Text(masked[name]) == spec.Text(given[name]) {
			continue
		}
		hidden := maps.Clone(given)
		hidden[name] = masked[name]
		if !slices.Equal(arguments(hidden), plain) {
			return fmt.Errorf("%s.engine_params.%s seems to hold a credential, which any user could read among the engine's arguments; "+
				"remove it, and give it by the engine's own environment variable, with the runner process", p.cfg.Engine, name)
		}
	}
	return nil
}

// fetch brings the image, and the model if the engine cannot or all is set.
func (p *plan) fetch(ctx context.Context, all bool) (digest string, err error) {
	if p.runner == nil {
		return "", nil
	}
	if err := os.MkdirAll(filepath.Join(p.host.CacheDir, "images"), 0o700); err != nil {
		return "", fmt.Errorf("%w; set WATTMARK_CACHE to a folder that can be written", err)
	}
	digest, err = runner.Fetch(ctx, p.runner, p.cfg.Launch.Image, p.host.Downloads)
	if err != nil {
		return "", err
	}
	if p.engine.NeedsFullID {
		// If the hub cannot say, the engine may still find the name in the cache, or else reports why not.
		if id, err := p.hub.FullID(ctx, p.model); err == nil {
			p.model = id
		}
	}
	revision, _ := p.cfg.Launch.Params["revision"].(string)
	switch {
	case filepath.IsAbs(p.model) || p.engine.OwnStore:
	case p.engine.NeedsFile:
		p.model, err = p.hub.FetchGGUF(ctx, p.model, revision)
	case all:
		_, err = p.hub.FetchModel(ctx, p.model, revision)
	}
	return digest, err
}

// A launch is an engine, ready to start.
type launch struct {
	spec    engine.Spec
	job     runner.Job
	command runner.Command
	files   map[string][]byte
	ready   string   // the route
	made    []string // folders to make first, besides those mounted
	fields  map[string]any
}

func (p *plan) spec(port int, workDir string) engine.Spec {
	l, w := p.cfg.Launch, p.cfg.Workload
	s := engine.Spec{
		Engine: p.cfg.Engine, Model: p.model, Port: port, Seed: w.Seed,
		MaxInputTokens: cmp.Or(w.MaxInputTokens, w.InputTokens.Mean), MaxOutputTokens: w.OutputTokens.Mean,
		Params: l.Params, Sampling: l.Sampling, Execution: l.Execution, TrustRemoteCode: l.TrustRemoteCode, LatencyProfiling: l.LatencyProfiling,
		CacheDir: filepath.Join(p.host.CacheDir, "engines", p.cfg.Engine), WorkDir: workDir, Python: p.host.Python(), Image: l.Image, InImage: p.inImage() || l.Inside,
	}
	if p.inImage() {
		// A container's files may be root's, and would then lock a process out.
		s.Python = "python3"
		s.CacheDir = s.CacheDir + "-" + p.runner.Kind()
	}
	if p.runner != nil {
		s.Host = p.runner.Host()
	}
	return s
}

// fields is what each request carries besides its prompt.
func (p *plan) fields(s engine.Spec) (map[string]any, error) {
	if p.batched() {
		return nil, nil
	}
	fields := map[string]any{}
	if p.engine.Fields != nil {
		fields = p.engine.Fields(s)
	}
	sampling, err := p.engine.Request(s.Sampling)
	maps.Copy(fields, sampling)
	maps.Copy(fields, p.cfg.Endpoint.ExtraInputs)
	return fields, err
}

func (p *plan) launch(w *runner.Workspace, port int, where placement) (l launch, err error) {
	l.spec = p.spec(port, w.Files())
	l.fields, err = p.fields(l.spec)
	if err != nil {
		return l, err
	}
	own, ready, err := p.engine.Launch(l.spec, p.batched())
	if err != nil {
		return l, err
	}
	l.files, l.ready = own.Files, ready
	l.job = runner.Job{
		Name: w.Name, Args: own.Args, Env: map[string]string{}, Passed: map[string]string{}, Port: port,
		Image: p.cfg.Launch.Image, KeepEntrypoint: p.engine.KeepEntrypoint, NVIDIA: where.nvidia, AMD: where.amd,
		Writable: []string{l.spec.CacheDir},
	}
	maps.Copy(l.job.Env, own.Env)
	maps.Copy(l.job.Env, where.env)
	passVariables(&l.job, p.host.Getenv)
	if p.inImage() {
		p.mount(&l)
	} else {
		p.pathForPython(l.job.Env)
	}
	l.command, err = p.runner.Command(l.job)
	return l, err
}

// pathForPython puts the interpreter's folder first, as activating its environment would.
// vLLM compiles kernels with the ninja that is there.
func (p *plan) pathForPython(env map[string]string) {
	python := p.host.Python()
	if !p.engine.HasWorker() || filepath.Base(python) == python {
		return
	}
	folder, _ := filepath.Abs(filepath.Dir(python)) // it fails only with no working folder
	env["PATH"] = folder + string(filepath.ListSeparator) + p.host.Getenv("PATH")
}
