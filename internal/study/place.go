package study

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/study/cluster"
)

// place settles how each cell runs on a cluster's node, and refuses what could not.
func (p *Plan) place(ctx context.Context, o Options) error {
	if p.Cluster == nil {
		return nil
	}
	chosen := map[string]string{}
	for i, c := range p.Cells {
		cfg, err := p.Resolve(i, o)
		l := cfg.Launch
		credential := c.Settings.Secret()
		switch {
		case err != nil:
		case credential != "":
			err = fmt.Errorf("%s seems to hold a credential, and a cluster's jobs are stored for others to read; remove it", credential)
		case len(cfg.Measurement.GPUs) > 0:
			err = cfg.Explain(notice.Errorf("on a cluster the scheduler gives each run its cards, so %s cannot hold", setting.GPUs).
				Fix("remove it, and set their number under cluster"))
		case p.Cluster.Kubernetes != nil:
			err = inPod(cfg)
		case l.Runner == runner.InContainer:
			err = fmt.Errorf("a Docker container would run outside Slurm's job, on any card; set runners.%s to apptainer or process", c.Engine)
		case l.Runner == "" && c.Engine != engine.Endpoint:
			if chosen[c.Engine] == "" {
				// With neither here, the cluster's setup lines may yet bring the engine.
				chosen[c.Engine] = runner.OnHost
				if o.Host.Installed(ctx, engine.Lookup(c.Engine)) != nil && o.Host.Runner(runner.InApptainer).Check(ctx) == nil {
					chosen[c.Engine] = runner.InApptainer
				}
			}
			c.Settings["runners."+c.Engine] = spec.Setting{Value: chosen[c.Engine]}
			if l.Image != "" {
				c.Settings["runners."+c.Engine] = spec.Setting{Value: runner.InApptainer}
			}
		}
		if err != nil {
			return notice.BadInput{Err: err}
		}
	}
	return nil
}

func inPod(cfg spec.Experiment) error {
	if cfg.Launch.Runner == runner.InApptainer {
		return fmt.Errorf("a pod is its own container; remove runners.%s, and give its image under images", cfg.Engine)
	}
	for _, path := range []string{cfg.Model, cfg.Workload.InputFile} {
		_, err := os.Stat(path)
		if err == nil && !strings.HasPrefix(path, cluster.ClaimMount+"/") {
			return fmt.Errorf("a pod cannot see %s; copy it to the volume claim, and give its path there, under %s", path, cluster.ClaimMount)
		}
	}
	return nil
}
