package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/launch"
	"github.com/wattmark/wattmark/internal/view/report"
)

// checkEngines covers what `run` needs. None of it fails, as the other commands need none.
func (r *Report) checkEngines(ctx context.Context, host launch.Host, hasNVIDIA bool) {
	docker := host.Runner(runner.InContainer)
	dockerErr := docker.Check(ctx)
	if dockerErr == nil {
		r.ok("container", "%s answers", docker.Pull("")[0])
	} else {
		r.failure("container", Warn, dockerErr)
	}
	if host.Runner(runner.InApptainer).Check(ctx) == nil {
		r.ok("apptainer", "it is on PATH")
	}

	names := slices.DeleteFunc(engine.Names(), func(name string) bool { return engine.Lookup(name).Image == "" })
	local := make([]error, len(names))
	cached := make([]bool, len(names))
	images := make([]string, len(names))
	var looking sync.WaitGroup
	for i, name := range names {
		looking.Go(func() {
			e := engine.Lookup(name)
			images[i] = cmp.Or(spec.Variable(host.Getenv, "IMAGE_"+strings.ToUpper(name)), e.Image)
			local[i] = host.Installed(ctx, e)
			if dockerErr == nil {
				_, cached[i] = docker.Digest(ctx, images[i])
			}
		})
	}
	looking.Wait()
	for i, name := range names {
		if local[i] == nil {
			state := map[bool]string{true: "is cached", false: "is not cached"}[cached[i]]
			r.ok("engine", "%s is installed, and runs as a process; its image %s %s", name, images[i], state)
			continue
		}
		lack, install := r.names.Split(local[i])
		switch {
		case cached[i]:
			r.ok("engine", "%s runs in its image %s, which is cached", name, images[i])
		case dockerErr == nil:
			r.problem("engine", Warn, fmt.Sprintf("%s is not installed (%s), and its image %s is not cached", name, lack, images[i]), "if you use it, "+install+", or pull the image ahead with wattmark run FILE --prepare")
		default:
			r.problem("engine", Warn, fmt.Sprintf("%s is not installed (%s), and no container can run", name, lack), "if you use it, "+install+", or mend the container check")
		}
	}
	if dockerErr == nil && hasNVIDIA {
		r.checkToolkit(ctx, docker, images, cached)
	}
}

func (r *Report) checkToolkit(ctx context.Context, docker runner.Runner, images []string, cached []bool) {
	const install = "install the NVIDIA Container Toolkit, run sudo nvidia-ctk runtime configure --runtime=docker and restart Docker (for Podman, nvidia-ctk cdi generate)"
	if slices.ContainsFunc([]string{"nvidia-ctk", "nvidia-container-runtime-hook", "nvidia-container-cli"}, func(p string) bool { return runner.Find(p) == nil }) {
		r.ok("toolkit", "the NVIDIA Container Toolkit is on PATH")
	} else {
		r.problem("toolkit", Warn, "the NVIDIA Container Toolkit is not on PATH", install)
	}
	at := slices.Index(cached, true)
	if at < 0 {
		r.problem("container-gpu", Warn, "no engine's image is cached, so the GPU was not tried from inside one", "run wattmark run FILE --prepare, and then this again")
		return
	}
	out, err := runner.Try(ctx, docker, runner.Job{Args: []string{"nvidia-smi", "-L"}, Image: images[at], NVIDIA: "all"})
	if seen := strings.Count("\n"+out, "\nGPU "); err == nil && seen > 0 {
		r.ok("container-gpu", "inside %s, nvidia-smi lists %s", images[at], report.Counted(seen, "GPU"))
	} else {
		r.problem("container-gpu", Warn, fmt.Sprintf("no GPU is seen inside %s (%.300s)", images[at], strings.Join(strings.Fields(out), " ")), install)
	}
}
