// Package launch starts an experiment's engine: it chooses the runner, the cards and the command,
// fetches what the engine needs, and watches it until it is stopped. It sends no request.
package launch

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/hf/hub"
	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
)

// A Plan is an experiment, with all chosen that its settings leave open.
type Plan struct {
	Config spec.Experiment
	Host   Host
	Hub    *hub.Client
	Engine engine.Engine
	Runner runner.Runner // nil for a server that is already running
	// Model is as the engine is given it: a name, or an absolute path.
	Model string
	// OwnExporter says that the devices to count are those that the engine brings with it. They
	// can be read only once it is up, and no card of this host is given to it or held for it.
	OwnExporter bool
}

// NewPlan runs an engine as a process if it is installed, and otherwise in a container.
func NewPlan(ctx context.Context, cfg spec.Experiment, host Host) (*Plan, error) {
	p := &Plan{Config: cfg, Host: host, Hub: host.Hub(), Engine: engine.Lookup(cfg.Engine), Model: cfg.Model}
	p.Config.Measurement.Names = cfg.Names()
	if cfg.Engine == engine.Endpoint {
		return p, nil
	}
	// An engine's own exporter is what auto and a bare dcgm mean for it.
	p.OwnExporter = p.Engine.MetricsPath != "" && meter.Choice{Measurement: cfg.Measurement}.AcceptsExporter()
	if p.OwnExporter {
		p.Config.Launch.DockerGPUs = ""
	}
	if err := p.chooseRunner(ctx); err != nil {
		return nil, err
	}
	if err := p.locateModel(); err != nil {
		return nil, err
	}
	p.Config.Endpoint.Type = cmp.Or(cfg.Endpoint.Type, p.Engine.EndpointType)
	return p, nil
}

func (p *Plan) chooseRunner(ctx context.Context) error {
	l := &p.Config.Launch
	m := p.Config.Measurement
	if l.Runner == "" {
		l.Runner = runner.InContainer
		if l.Image == "" && p.Host.Installed(ctx, p.Engine) == nil {
			l.Runner = runner.OnHost
		}
	}
	p.Runner = p.Host.Runner(l.Runner)
	if l.Runner == runner.OnHost {
		if !l.Inside {
			l.Image = ""
		}
		// A process keeps to Docker's cards too, unless it has been given its own.
		_, visible := m.Visible[meter.CUDAVisible]
		if visible || len(m.GPUs) > 0 {
			l.DockerGPUs = ""
		}
		return nil
	}
	l.Image = cmp.Or(l.Image, p.Engine.Image)
	if l.Image == "" {
		return fmt.Errorf("%s has no default image; give one under images, or run it as a process", p.Engine.Name)
	}
	if l.DockerGPUs != "" && len(m.GPUs) > 0 {
		return notice.Errorf("LLEM_DOCKER_GPUS and %s both choose the engine's cards", setting.GPUs).Fix("keep one")
	}
	return nil
}

// locateModel makes a path absolute, and refuses a model that the engine is sure not to find or read.
func (p *Plan) locateModel() error {
	name := p.Config.Model
	_, err := os.Stat(name)
	if err == nil {
		p.Model, err = filepath.Abs(name)
		if err != nil {
			return err
		}
	} else if looksLikeAPath(name) && !p.Engine.AnyName {
		return fmt.Errorf("the model %s does not exist; check the path, or give a hub id such as org/name", name)
	}
	if p.Engine.RefusesGGUF && hub.IsGGUF(name) {
		return fmt.Errorf("%s is a GGUF file, and %s takes a folder or a hub id; add -e llamacpp or -e ollama", name, p.Engine.Name)
	}
	return nil
}

func looksLikeAPath(model string) bool {
	localGGUF := hub.IsGGUF(model) && !strings.Contains(model, ":")
	return localGGUF || filepath.IsAbs(model) || strings.HasPrefix(model, ".") || strings.HasPrefix(model, "-")
}

// StartsEngine is false for a server that is already running.
func (p *Plan) StartsEngine() bool { return p.Runner != nil }

// InImage reports whether the engine is started in a container.
func (p *Plan) InImage() bool { return p.StartsEngine() && p.Runner.Kind() != runner.OnHost }

// Batched reports whether the prompts go through the engine's own batch API.
func (p *Plan) Batched() bool { return p.Config.ServingMode == spec.Offline && p.Engine.HasWorker() }

// Revision is the model's on the hub, or "" for the newest.
func (p *Plan) Revision() string {
	revision, _ := p.Config.Launch.Params["revision"].(string)
	return revision
}

// Preflight finds within seconds what would stop the engine from starting.
func (p *Plan) Preflight(ctx context.Context) error {
	switch {
	case !p.StartsEngine() || p.Config.Launch.SkipPreflight || p.Config.Launch.Inside:
		return nil
	case !p.InImage():
		return p.Host.Installed(ctx, p.Engine)
	}
	err := p.Runner.Check(ctx)
	if err != nil && p.Engine.Install != "" && p.Runner.Kind() == runner.InContainer {
		return fmt.Errorf("%w (which needs: %s)", err, p.Engine.Install)
	}
	return err
}

// Fetch brings the image, and the model if the engine cannot or all is set. It returns the image's digest.
func (p *Plan) Fetch(ctx context.Context, all bool) (digest string, err error) {
	if !p.StartsEngine() {
		return "", nil
	}
	digest, err = p.Host.Pull(ctx, Image{p.Runner.Kind(), p.Config.Launch.Image}, p.Host.Downloads)
	if err != nil {
		return "", err
	}
	if p.Engine.NeedsFullID {
		// If the hub cannot say, the engine may still find the name in the cache, or else reports why not.
		id, err := p.Hub.FullID(ctx, p.Model)
		if err == nil {
			p.Model = id
		}
	}
	switch {
	case filepath.IsAbs(p.Model) || p.Engine.OwnStore:
	case p.Engine.NeedsFile:
		p.Model, err = p.Hub.FetchGGUF(ctx, p.Model, p.Revision())
	case all:
		_, err = p.Hub.FetchModel(ctx, p.Model, p.Revision())
	}
	return digest, err
}
