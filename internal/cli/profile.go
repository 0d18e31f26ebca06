package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/aiperf"
	"github.com/wattmark/wattmark/internal/compat/genaiperf"
	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/view/report"
)

// profile is what profile, analyze and config share.
type profile struct {
	measuring
	given *genaiperf.Command
	line  *aiperf.Line
}

func profileCommand(env Environment) *cobra.Command {
	var p profile
	cmd := &cobra.Command{
		Use:   "profile -m MODEL --endpoint-type TYPE [flags]",
		Short: "Load a running server, and measure its energy, latency and throughput",
		Long: `Load a running server, and measure its energy, latency and throughput.

The flags are GenAI-Perf's and AIPerf's, in any of their spellings, and both tools' exports
are written under --artifact-dir. A list such as --concurrency 1,8,64 runs each value, as
a study. If the server needs a key, put it in WATTMARK_API_KEY.`,
		Example: `  wattmark profile -m my-model -u localhost:8000 --endpoint-type chat --streaming \
      --concurrency 8 --request-count 200 --isl 256 --osl 128
  wattmark profile -m my-model --endpoint-type chat --streaming --request-rate 20 \
      --arrival-pattern poisson --request-count 200 --slo-ttft 500 --slo-tpot 50
  wattmark profile -m my-model --endpoint-type chat --input-file payload:trace.jsonl --speed 2
  wattmark profile -m llama3.2 --endpoint-type ollama --input-file prompts.jsonl --sensor cpu-model`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := p.take(genaiperf.NewCommand("profile"), cmd.Name(), args); err != nil {
				return err
			}
			if p.line.IsStudy() {
				return p.repeat(cmd.Context(), env)
			}
			return p.run(cmd.Context(), env)
		},
	}
	p.attach(cmd)
	return cmd
}

// attach gives a command the flags, and GenAI-Perf's and AIPerf's ways with its arguments.
func (p *profile) attach(cmd *cobra.Command) {
	cmd.Args = onlyPerfAnalyzerArgs
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
			refusal := aiperf.RefuseFlag(unknown.GetSpecifiedName())
			if refusal == nil {
				refusal = genaiperf.RefuseFlag(unknown.GetSpecifiedName())
			}
			if refusal != nil {
				return refusal
			}
		}
		return usageError(cmd, err)
	})
	flags := cmd.Flags()
	flags.SortFlags = false
	mainNames := aliases(spec.Profile)
	maps.Copy(mainNames, aiperf.Aliases())
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(mainNames[name], name))
	})
	registerSettings(flags, spec.Profile)
	section(flags, "Prompts", func(flags *pflag.FlagSet) {
		flags.Bool("tokenizer-trust-remote-code", false, "allowed, and not needed: no tokenizer's code is ever run")
	})
	p.sensing.register(flags)
	p.register(flags, defaultBaseline)
	section(flags, "Output", func(flags *pflag.FlagSet) {
		flags.String("artifact-dir", genaiperf.DefaultArtifacts, "the `folder` under which GenAI-Perf's and AIPerf's exports go")
		flags.String("profile-export-file", genaiperf.DefaultExportFile, "the `name` that those exports are called after")
		flags.Bool("generate-plots", false, "write report.html in the result's folder, as wattmark report does")
	})
	registerAIPerf(flags)
	flags.String("service-kind", "", "openai or triton, as older scripts give it")
	flags.Lookup("service-kind").Hidden = true
}

// onlyPerfAnalyzerArgs quotes no argument, as one may be the rest of an unquoted header.
func onlyPerfAnalyzerArgs(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0 || cmd.ArgsLenAtDash() == 0:
		return genaiperf.RefusePerfAnalyzerArgs(args)
	case slices.Contains([]string{"list", "show", "merge", "remove"}, args[0]):
		return errors.New("profile loads a server; for recorded energy profiles, use wattmark profiles " + args[0])
	}
	return errors.New(cmd.Name() + " takes only flags, and an argument belongs to none; put quotes around a value that has spaces, commas between a list's numbers, and give a switch such as --streaming no value")
}

// take lays the command line over what a config file gave, if anything. name is the command's, as it was typed.
func (p *profile) take(command *genaiperf.Command, name string, passedOn []string) (err error) {
	flags := givenFlags(p.flags)
	delete(flags, "file") // config's own
	delete(flags, "override-config")
	p.line, err = aiperf.Read(name, flags)
	if err != nil {
		return err
	}
	command.SetFlags(flags)
	command.PassedOn = passedOn
	p.given = command
	p.verbose = command.Verbose()
	p.quiet = p.quiet || p.line.Quiet
	return nil
}

func (p *profile) run(ctx context.Context, env Environment) error {
	cfg, err := p.given.Experiment(env.Getenv)
	if err != nil {
		return err
	}
	flagged, err := p.measurement(env)
	if err != nil {
		return err
	}
	cfg.Complete(flagged)
	if err := p.given.CheckArtifacts(); err != nil {
		return err
	}
	in := p.given.Invocation(cfg)
	if err := p.setAside(in); err != nil {
		return err
	}
	exports := p.line.Exports(genaiperf.Load{Experiment: cfg, Invocation: in})
	if err := exports.SetAside(); err != nil {
		return err
	}
	res, err := p.perform(ctx, env, cfg)
	var where []string
	if err == nil && res.Requests.OK > 0 {
		where, err = p.exportForBoth(env, res.Dir, in, exports)
	}
	ended := p.conclude(ctx, env, res, err)
	for _, line := range where {
		p.tell(env, line)
	}
	if p.given.Plots() && res != nil && ctx.Err() == nil {
		writePageIn(env, res.Dir, p.quiet, runArticle(res.Dir, res))
	}
	if res != nil && res.Requests.OK == 0 {
		return p.suspectType(ended)
	}
	return ended
}

// suspectType adds the likeliest cause to the failure of a command that got no reply.
func (p *profile) suspectType(ended error) error {
	e, ok := errors.AsType[exit](ended)
	if ok && e.err != nil && e.status == exitFailed && p.given.TypeAssumed() {
		return failed(fmt.Errorf("%w. With no --endpoint-type it is kserve, as in GenAI-Perf; for vLLM, llama.cpp or SGLang give chat, and for Ollama give ollama", e.err))
	}
	return ended
}

// exportsOf is the folder of a run's exports.
func (p *profile) exportsOf(in genaiperf.Invocation) string {
	return filepath.Join(p.given.Artifacts(), in.Folder())
}

func (p *profile) setAside(in genaiperf.Invocation) error {
	return genaiperf.SetAside(genaiperf.Files(p.exportsOf(in), p.given.ExportFile()))
}

// export writes GenAI-Perf's files of the result in dir.
func (p *profile) export(dir string, in genaiperf.Invocation) (*result.Run, error) {
	run, err := folder.OpenRun(dir)
	if err != nil {
		return nil, err
	}
	return run, genaiperf.Export(p.exportsOf(in), p.given.ExportFile(), in, run)
}

// exportForBoth returns the lines that say where the files are.
func (p *profile) exportForBoth(env Environment, dir string, in genaiperf.Invocation, exports aiperf.Exports) (where []string, err error) {
	run, err := p.export(dir, in)
	if err != nil {
		return nil, err
	}
	where = []string{"GenAI-Perf's exports: " + p.exportsOf(in)}
	_, written, err := exportForAIPerf(env, exports, run)
	switch {
	case written && exports.Dir == p.exportsOf(in):
		return []string{"AIPerf's and " + where[0]}, nil
	case written:
		where = append(where, "AIPerf's exports: "+exports.Dir)
	}
	return where, err
}

func (p *profile) tell(env Environment, line string) {
	if !p.quiet {
		fmt.Fprintln(env.Stderr, report.Printable(line))
	}
}
