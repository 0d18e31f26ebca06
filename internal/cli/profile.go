package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/genaiperf"
	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/view/report"
)

// profile is what profile, analyze and config share.
type profile struct {
	measuring
	given *genaiperf.Command
}

func profileCommand(env Environment) *cobra.Command {
	var p profile
	cmd := &cobra.Command{
		Use:   "profile -m MODEL --endpoint-type TYPE [flags]",
		Short: "Load a running server, and measure its energy, latency and throughput",
		Long: `Load a running server, and measure its energy, latency and throughput.

The flags are GenAI-Perf's, and its exports are written under --artifact-dir. If the
server needs a key, put it in WATTMARK_API_KEY.`,
		Example: `  wattmark profile -m my-model -u localhost:8000 --endpoint-type chat --streaming \
      --concurrency 8 --request-count 200 --isl 256 --osl 128
  wattmark profile -m my-model --endpoint-type chat --streaming --request-rate 20 \
      --arrival-pattern poisson --request-count 200 --slo-ttft 500 --slo-tpot 50
  wattmark profile -m my-model --endpoint-type chat --input-file payload:trace.jsonl --speed 2
  wattmark profile -m llama3.2 --endpoint-type ollama --input-file prompts.jsonl --sensor cpu-model`,
		RunE: func(cmd *cobra.Command, args []string) error {
			p.take(genaiperf.NewCommand("profile"), args)
			return p.run(cmd.Context(), env)
		},
	}
	p.attach(cmd)
	return cmd
}

// attach gives a command the flags, and GenAI-Perf's ways with its arguments.
func (p *profile) attach(cmd *cobra.Command) {
	cmd.Args = onlyPerfAnalyzerArgs
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
			refusal := genaiperf.RefuseFlag(unknown.GetSpecifiedName())
			if refusal != nil {
				return refusal
			}
		}
		return usageError(cmd, err)
	})
	flags := cmd.Flags()
	flags.SortFlags = false
	mainNames := aliases(spec.Profile)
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
		flags.String("artifact-dir", genaiperf.DefaultArtifacts, "the `folder` under which GenAI-Perf's exports go")
		flags.String("profile-export-file", genaiperf.DefaultExportFile, "the `name` that GenAI-Perf's exports are called after")
		flags.Bool("generate-plots", false, "write report.html in the result's folder, as wattmark report does")
	})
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

// take lays the command line over what a config file gave, if anything.
func (p *profile) take(command *genaiperf.Command, passedOn []string) {
	flags := givenFlags(p.flags)
	delete(flags, "file") // config's own
	delete(flags, "override-config")
	command.SetFlags(flags)
	command.PassedOn = passedOn
	p.given = command
	p.verbose = command.Verbose()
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
	res, err := p.perform(ctx, env, cfg)
	exported := false
	if err == nil && res.Requests.OK > 0 {
		_, err = p.export(res.Dir, in)
		exported = err == nil
	}
	ended := p.conclude(ctx, env, res, err)
	if exported {
		p.tellOfExports(env, p.exportsOf(in))
	}
	if p.given.Plots() && res != nil && ctx.Err() == nil {
		writePageIn(env, res.Dir, p.quiet, runArticle(res.Dir, res))
	}
	noneAnswered := res != nil && res.Requests.OK == 0
	e, ok := errors.AsType[exit](ended)
	if ok && e.err != nil && noneAnswered && p.given.TypeAssumed() {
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

func (p *profile) tellOfExports(env Environment, path string) {
	if !p.quiet {
		fmt.Fprintln(env.Stderr, "GenAI-Perf's exports:", report.Printable(path))
	}
}
