package launch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/secret"
	"github.com/wattmark/wattmark/internal/secret/scrub"
)

// This file works out the command that starts an engine, and the fields that its requests carry.

// An invocation is an engine, ready to start.
type invocation struct {
	spec    engine.Spec
	job     runner.Job
	command runner.Command
	files   map[string][]byte
	ready   string   // the route
	made    []string // folders to make first, besides those mounted
	fields  map[string]any
}

func (p *Plan) spec(port int, workDir string) engine.Spec {
	l := p.Config.Launch
	w := p.Config.Workload
	s := engine.Spec{
		Engine: p.Config.Engine, Model: p.Model, Port: port, Seed: w.Seed,
		MaxInputTokens: cmp.Or(w.MaxInputTokens, w.InputTokens.Top()), MaxOutputTokens: w.OutputTokens.Top(),
		Params: l.Params, Sampling: p.Config.Sampling(), Execution: l.Execution, TrustRemoteCode: l.TrustRemoteCode, LatencyProfiling: l.LatencyProfiling,
		CacheDir: filepath.Join(p.Host.CacheDir, "engines", p.Config.Engine), WorkDir: workDir, Python: p.Host.Python(), Image: l.Image, InImage: p.InImage() || l.Inside,
	}
	s.ExactOutput = w.ExactOutput && p.Batched()
	s.KeepReplies = p.Config.Quality.KeepReplies
	if w.Tokenizer != "" && p.Batched() { // the user's has the last word
		s.MaxInputTokens = 0
	}
	if p.OwnExporter {
		s.PowerLimitW = p.Config.GPU.PowerLimitW
		s.ClockMHz = p.Config.GPU.ClockMHz
	}
	if p.InImage() {
		// A container's files may be root's, and would then lock a process out.
		s.Python = "python3"
		s.CacheDir = s.CacheDir + "-" + p.Runner.Kind()
	}
	if p.StartsEngine() {
		s.Host = p.Runner.Host()
	}
	return s
}

// Fields is what each request to a server that is already running carries besides its prompt.
func (p *Plan) Fields() (map[string]any, error) { return p.fields(p.spec(0, "")) }

func (p *Plan) fields(s engine.Spec) (map[string]any, error) {
	if p.Batched() {
		return nil, nil
	}
	fields := map[string]any{}
	if p.Engine.Fields != nil {
		fields = p.Engine.Fields(s)
	}
	sampling, err := p.Engine.Request(s.Sampling)
	maps.Copy(fields, sampling)
	maps.Copy(fields, p.Config.Endpoint.ExtraInputs)
	return fields, err
}

func (p *Plan) invocation(w *runner.Workspace, port int, where Placement) (l invocation, err error) {
	l.spec = p.spec(port, w.Files())
	l.fields, err = p.fields(l.spec)
	if err != nil {
		return l, err
	}
	own, ready, err := p.Engine.Launch(l.spec, p.Batched())
	if err != nil {
		return l, err
	}
	l.files = own.Files
	l.ready = ready
	l.job = runner.Job{
		Name: w.Name, Args: own.Args, Env: map[string]string{}, Passed: map[string]string{}, Port: port,
		Image: p.Config.Launch.Image, KeepEntrypoint: p.Engine.KeepEntrypoint, NVIDIA: where.nvidia, AMD: where.amd,
		Writable: []string{l.spec.CacheDir},
	}
	maps.Copy(l.job.Env, own.Env)
	maps.Copy(l.job.Env, where.env)
	passVariables(&l.job, p.Host.Getenv)
	if p.InImage() {
		p.mount(&l)
	} else {
		p.pathForPython(l.job.Env)
	}
	l.command, err = p.Runner.Command(l.job)
	return l, err
}

// pathForPython puts the interpreter's folder first, as activating its environment would.
// vLLM compiles kernels with the ninja that is there.
func (p *Plan) pathForPython(env map[string]string) {
	python := p.Host.Python()
	if !p.Engine.HasWorker() || filepath.Base(python) == python {
		return
	}
	folder, _ := filepath.Abs(filepath.Dir(python)) // it fails only with no working folder
	env["PATH"] = folder + string(filepath.ListSeparator) + p.Host.Getenv("PATH")
}

// Vet refuses arguments with which an engine could start on no machine. It is quick, and looks at none.
func Vet(cfg spec.Experiment) error {
	p := &Plan{Config: cfg, Host: Host{Getenv: func(string) string { return "" }}, Engine: engine.Lookup(cfg.Engine), Model: cfg.Model}
	if _, err := p.Fields(); err != nil {
		return err
	}
	if p.Engine.Server == nil || p.Batched() {
		return nil
	}
	_, err := p.Engine.Server(p.spec(0, ""))
	return err
}

// Check refuses a setting that the engine's command cannot carry, before anything is fetched for it.
func (p *Plan) Check() error {
	if !p.StartsEngine() {
		return nil
	}
	_, err := p.invocation(runner.NewWorkspace(p.Host.CacheDir), 0, Placement{})
	return err
}

// CheckSecrets refuses a credential that would be among the engine's arguments, which every user of the host can read.
func (p *Plan) CheckSecrets() error {
	if !p.StartsEngine() {
		return nil
	}
	workspace := runner.NewWorkspace(p.Host.CacheDir)
	arguments := func(params map[string]any) []string {
		other := *p
		other.Config.Launch.Params = params
		l, _ := other.invocation(workspace, 0, Placement{}) // Check has reported any fault
		return l.command.Args
	}
	given := p.Config.Launch.Params
	plain := arguments(given)
	masked := scrub.Fields(given)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if spec.Text(masked[name]) == spec.Text(given[name]) {
			continue
		}
		hidden := maps.Clone(given)
		hidden[name] = masked[name]
		if !slices.Equal(arguments(hidden), plain) {
			return fmt.Errorf("%s.engine_params.%s seems to hold a credential, which any user could read among the engine's arguments; "+
				"remove it, and give it by the engine's own environment variable, with the runner process", p.Config.Engine, name)
		}
	}
	return nil
}

// Commands is those that would pull the image and start the engine, for a reader.
func (p *Plan) Commands(ctx context.Context, where Placement) ([]string, error) {
	const examplePort = 8000
	// They are built from the masked settings, so no quoting can hide a secret in them.
	masked := *p
	masked.Config.Launch = p.Config.Redacted().Launch
	masked.Model = secret.Text(p.Model)
	l, err := masked.invocation(runner.NewWorkspace(p.Host.CacheDir), examplePort, where)
	if err != nil {
		return nil, err
	}
	var commands []string
	_, found := p.Runner.Digest(ctx, l.job.Image)
	pull := p.Runner.Pull(l.job.Image)
	if !found && pull != nil {
		commands = append(commands, runner.Command{Args: pull}.Show(nil))
	}
	return append(commands, l.command.Show(l.job.Passed)), nil
}
