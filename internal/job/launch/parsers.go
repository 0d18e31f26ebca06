package launch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/secret"
)

// This file asks an installed engine's own parser about the arguments of several experiments.

// parserTime allows for the import of torch from a slow shared disk.
const parserTime = 3 * time.Minute

// AskParser gives a verdict on each of the experiments, which have one engine, runner and image.
func AskParser(ctx context.Context, all []spec.Experiment, host Host) []engine.Verdict {
	ctx, cancel := context.WithTimeoutCause(ctx, parserTime, fmt.Errorf("its parser had not finished after %s", parserTime))
	defer cancel()
	verdicts, err := askParser(ctx, all, host)
	for len(verdicts) < len(all) {
		verdicts = append(verdicts, engine.Verdict{Unchecked: cmp.Or(err, errors.New("its parser stopped")).Error()})
	}
	for i, v := range verdicts {
		verdicts[i] = engine.Verdict{Refused: brief(v.Refused), Unchecked: brief(v.Unchecked)}
	}
	return verdicts[:len(all)]
}

func brief(text string) string {
	return fmt.Sprintf("%.400s", strings.TrimSuffix(secret.Text(text), "."))
}

// askParser may give fewer verdicts than there are experiments, with the reason.
func askParser(ctx context.Context, all []spec.Experiment, host Host) ([]engine.Verdict, error) {
	e := engine.Lookup(all[0].Engine)
	l := all[0].Launch
	switch {
	case !e.HasWorker() && e.ParseOnly == nil:
		return nil, errors.New("it has no parser that can be asked")
	case l.Runner != runner.OnHost && (l.Runner != "" || l.Image != ""):
		return nil, errors.New("it runs in a container")
	case host.Installed(ctx, e) != nil:
		return nil, errors.New("it is not installed here")
	}
	cases := make([]engine.Case, len(all))
	for i, cfg := range all {
		p := unplaced(cfg, host)
		p.Runner = host.Runner(runner.OnHost)
		err := p.CheckSecrets()
		if err == nil {
			cases[i], err = e.NewCase(p.spec(0, ""), p.Batched())
		}
		if err != nil {
			return nil, err
		}
	}
	if e.HasWorker() {
		return askModule(ctx, e, cases, host)
	}
	return askProgram(ctx, e, cases, host)
}

// unplaced is the plan of an experiment for which no runner has been chosen.
func unplaced(cfg spec.Experiment, host Host) *Plan {
	return &Plan{Config: cfg, Host: host, Hub: host.Hub(), Engine: engine.Lookup(cfg.Engine), Model: cfg.Model}
}

func askModule(ctx context.Context, e engine.Engine, cases []engine.Case, host Host) (verdicts []engine.Verdict, err error) {
	w := runner.NewWorkspace(host.CacheDir)
	defer w.Close()
	l, err := e.CheckLaunch(cases, w.Files())
	if err != nil {
		return nil, err
	}
	err = runBriefly(ctx, w, l)
	written, _ := os.ReadFile(filepath.Join(w.Files(), engine.VerdictsFile)) // err says why there are none
	for line := range strings.Lines(string(written)) {
		var v engine.Verdict
		if json.Unmarshal([]byte(line), &v) != nil {
			break
		}
		verdicts = append(verdicts, v)
		if err == nil && v.Unchecked != "" {
			err = errors.New(v.Unchecked)
		}
	}
	return verdicts, err
}

// askProgram starts it for each case that has an argument which has not passed yet. It reads them one
// by one, so a sweep needs about as many starts as it has values, however many cells they make.
func askProgram(ctx context.Context, e engine.Engine, cases []engine.Case, host Host) (verdicts []engine.Verdict, err error) {
	const mostOutput, mostTime = 1 << 16, 30 * time.Second
	passed := map[string]bool{}
	for _, c := range cases {
		var untried []string
		for name, value := range c.Spec.Params {
			argument := spec.Text([]any{name, value})
			if !passed[argument] {
				untried = append(untried, argument)
			}
		}
		if len(untried) == 0 {
			verdicts = append(verdicts, engine.Verdict{})
			continue
		}
		ctx, cancel := context.WithTimeoutCause(ctx, mostTime, fmt.Errorf("%s had not read them after %s", e.Program, mostTime))
		w := runner.NewWorkspace(host.CacheDir)
		err := runBriefly(ctx, w, engine.Launch{Args: append(c.Command, e.ParseOnly...), Env: e.Env(c.Spec)})
		output := w.LogTail(mostOutput)
		w.Close()
		cancel()
		if err != nil {
			return verdicts, err
		}
		verdict := e.Judge(output)
		for _, argument := range untried {
			passed[argument] = verdict == engine.Verdict{}
		}
		verdicts = append(verdicts, verdict)
	}
	return verdicts, nil
}

// runBriefly waits for a program to end, in whatever way.
func runBriefly(ctx context.Context, w *runner.Workspace, l engine.Launch) error {
	p, err := w.Start(runner.Command{Args: l.Args, Env: l.Env}, l.Files, nil)
	if err != nil {
		return err
	}
	select {
	case <-p.Exited():
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
