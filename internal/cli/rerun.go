package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/llem"
	"github.com/wattmark/wattmark/internal/job/experiment"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/study"
	"github.com/wattmark/wattmark/internal/study/rerun"
	"github.com/wattmark/wattmark/internal/view/report"
)

// This file is run DIR.

// rerunning is the flags that only a folder takes.
type rerunning struct {
	trust     bool
	lookIn    []string
	with, url string
}

const rerunFlags = "trust look-in with url"

func (r *rerunning) register(flags *pflag.FlagSet) {
	section(flags, "Running a folder again", func(flags *pflag.FlagSet) {
		flags.BoolVar(&r.trust, "trust", false, "allow the folder's addresses, images, commands and unusual engine arguments, without being asked")
		flags.StringArrayVar(&r.lookIn, "look-in", nil, "a `folder` that has its weights or prompts, under the names that they had; repeatable")
		flags.StringVar(&r.with, "with", "", "a `file` of settings that go over the folder's, such as those that were masked")
		flags.StringVarP(&r.url, "url", "u", "", "the `address` that its running server has now")
	})
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// rerun runs what a folder holds, into a new one.
func (r *running) rerun(ctx context.Context, env Environment, dir string) error {
	folder, err := rerun.Open(store.Locate(dir))
	if err != nil {
		return err
	}
	// The command is the user's own, and must not find a script of the folder's in place of theirs.
	r.scoreFolder = filepath.Dir(r.again.with) // without that file, the working folder
	r.storedRates, r.storedCPUWatts = folder.Pricing()
	complete, err := r.layFlags(env, folder.File)
	if err != nil {
		return err
	}
	if err := r.again.layOver(folder); err != nil {
		return err
	}
	if err := r.admit(ctx, env, folder); err != nil {
		return err
	}
	if !sameFile(folder.Dir, r.resumeDir) {
		r.original = folder.Original()
	}
	switch {
	case folder.Tuning != nil:
		t := tuning{running: *r, maxRuns: folder.Tuning.MaxRuns}
		t.powerLimits, t.clocks = folder.Cards()
		return t.search(ctx, env, folder.File, complete)
	case folder.Profile && folder.Study != nil:
		return r.rerunLoads(ctx, env, folder, complete)
	case folder.Profile && folder.File.IsStudy():
		return errors.New("a result of profile is run again once; for several cycles, use wattmark analyze --cycles")
	case folder.File.IsStudy():
		return r.study(ctx, env, folder.File, complete)
	}
	return r.rerunOne(ctx, env, folder, complete)
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// layOver adds the user's own settings to the flags.
func (r *rerunning) layOver(folder *rerun.Folder) error {
	own := spec.Settings{}
	if r.with != "" {
		file, err := llem.ReadFile(r.with)
		if err != nil {
			return err
		}
		if file.HasCells() {
			return fmt.Errorf("%s has a sweep or experiments, and --with gives only settings; to change the design, edit a copy of the folder's %s, and run that", r.with, spec.StoredFile)
		}
		own = file.Settings
	}
	if r.url != "" {
		own["endpoint.url"] = spec.ByFlag("url", r.url)
		own["endpoint.urls"] = spec.ByFlag("url", nil)
		own["endpoint.metrics_urls"] = spec.ByFlag("url", nil) // they are the other server's
	}
	flags := own.With(folder.File.Flags)
	model, named := flags["task.model"]
	if named && folder.Profile {
		delete(flags, "task.model")
		flags["task.models"] = spec.ByFlag("model", []any{model.Value})
	}
	folder.File.Flags = flags
	return nil
}

// admit returns once the folder's settings are whole and trusted, and their files are found.
func (r *running) admit(ctx context.Context, env Environment, folder *rerun.Folder) error {
	lost, err := folder.Lost()
	if err != nil {
		return err
	}
	if len(lost) > 0 {
		return fmt.Errorf("%s holds no secret, command or text for the model, so it lacks a part of %s; write that in a file as a study would, or as null to go without, and give the file with --with",
			folder.Dir, strings.Join(lost, ", "))
	}
	if err := r.again.seekTrust(ctx, env, folder); err != nil {
		return err
	}
	for _, dir := range r.again.lookIn {
		if !isFolder(dir) {
			return fmt.Errorf("--look-in %s is not a folder; give the one that the files are in", dir)
		}
	}
	moved, missing, err := folder.FindInputs(r.again.lookIn)
	if err != nil {
		return err
	}
	if len(missing) > 0 {
		return fmt.Errorf("%s needs %s, and holds only the digests of weights and prompts; get each under that name, and give its folder with --look-in",
			folder.Dir, strings.Join(missing, ", "))
	}
	for _, m := range moved {
		r.note(env, fmt.Sprintf("Using %s for %s", m.Place, m.Name))
	}
	return nil
}

func (r *running) note(env Environment, line string) {
	if !r.quiet {
		fmt.Fprintln(env.Stderr, report.Printable(line))
	}
}

// seekTrust shows what could do harm, and asks at a terminal. A dry run needs trust too, as it
// reads the exporters and asks the engines' own parsers.
func (r *rerunning) seekTrust(ctx context.Context, env Environment, folder *rerun.Folder) error {
	settings := folder.NeedsTrust(spec.Variable(env.Getenv, "TRUST_REMOTE_CODE") != "")
	if len(settings) == 0 {
		return nil
	}
	fmt.Fprintln(env.Stderr, "These settings of the folder can run a command here, or send your prompts and keys to an address:")
	for _, setting := range settings {
		fmt.Fprintln(env.Stderr, " ", report.Printable(strings.ReplaceAll(setting, "\n", `\n`)))
	}
	if r.trust {
		return nil
	}
	input, isFile := env.Stdin.(*os.File)
	if !isFile || !term.IsTerminal(int(input.Fd())) || env.terminalWidth(env.Stderr) == 0 {
		return errors.New("nothing was run; if you trust those settings, add --trust")
	}
	fmt.Fprint(env.Stderr, "Do you trust them? [y/N] ")
	answers := make(chan string, 1)
	go func() { // a read cannot be interrupted, and ends with the program
		answer, _ := bufio.NewReader(input).ReadString('\n') // no answer is no
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case <-ctx.Done():
		return exit{status: exitInterrupted}
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	}
	return errors.New("nothing was run; to replace those settings, give your own with --with")
}

func (r *running) rerunOne(ctx context.Context, env Environment, folder *rerun.Folder, complete func(*spec.Experiment)) error {
	r.originalRun = &experiment.Original{Folder: folder.Name(), Differences: func(cfg spec.Experiment, setup result.Setup) notice.List {
		return folder.Differences("", cfg, setup)
	}}
	resolve := folder.File.Experiment
	if folder.Profile {
		resolve = func(getenv func(string) string) (spec.Experiment, error) {
			return folder.File.Given().Profile(nil, getenv)
		}
	}
	return r.single(ctx, env, folder.File, resolve, complete)
}

// rerunLoads repeats a sweep of loads on a running server.
func (r *running) rerunLoads(ctx context.Context, env Environment, folder *rerun.Folder, complete func(*spec.Experiment)) error {
	points, cycles, err := folder.Loads(env.Getenv)
	if err != nil {
		return err
	}
	for i := range points {
		complete(&points[i].Experiment)
	}
	return r.follow(ctx, env, study.NewSweep(folder.Study.Design.Name, points, cycles), complete)
}
