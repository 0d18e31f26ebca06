package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/wattmark/wattmark/internal/compat/genaiperf"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/view/report"
)

func profileCommand(env Environment) *cobra.Command { return newProfile("profile").command(env) }

func (p *profile) command(env Environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "profile -m MODEL --endpoint-type TYPE [flags]",
		Short: "Load a running server, and measure its energy, latency and throughput",
		Long: `Load a running server, and measure its energy, latency and throughput.

The flags are GenAI-Perf's, and its exports are written under --artifact-dir. If the
server needs a key, put it in WATTMARK_API_KEY.`,
		Example: `  wattmark profile -m my-model -u localhost:8000 --endpoint-type chat --streaming \
      --concurrency 8 --request-count 200 --isl 256 --osl 128
  wattmark profile -m my-model --endpoint-type chat --input-file payload:trace.jsonl --speed 2
  wattmark profile -m llama3.2 --endpoint-type ollama --input-file prompts.jsonl --sensor cpu-model`,
		RunE: func(cmd *cobra.Command, _ []string) error { return p.run(cmd.Context(), env) },
	}
	p.attach(cmd)
	return cmd
}

func (p *profile) run(ctx context.Context, env Environment) error {
	cfg, err := p.resolve(env)
	if err = cmp.Or(err, genaiperf.CheckFolder(p.artifacts)); err != nil {
		return err
	}
	in := p.invocation(cfg)
	exported := false
	if err := p.setAside(in); err != nil {
		return err
	}
	res, err := p.perform(ctx, env, cfg)
	if err == nil && res.Requests.OK > 0 {
		_, err = p.export(res.Dir, in)
		exported = err == nil
	}
	ended := p.conclude(ctx, env, res, err)
	if exported {
		p.tellOfExports(env, filepath.Join(p.artifacts, in.Folder()))
	}
	if p.plots && res != nil && ctx.Err() == nil {
		writePageIn(env, res.Dir, p.quiet, runArticle(res.Dir, res))
	}
	if e, ok := errors.AsType[exit](ended); ok && e.err != nil && res != nil && res.Requests.OK == 0 && !p.flags.Changed("endpoint-type") && !p.flags.Changed("backend") {
		return failed(fmt.Errorf("%w. With no --endpoint-type it is kserve, as in GenAI-Perf; for vLLM, llama.cpp or SGLang give chat, and for Ollama give ollama", e.err))
	}
	return ended
}

func (p *profile) setAside(in genaiperf.Invocation) error {
	return genaiperf.SetAside(genaiperf.Files(filepath.Join(p.artifacts, in.Folder()), p.exportFile))
}

// export writes GenAI-Perf's files of the result in dir.
func (p *profile) export(dir string, in genaiperf.Invocation) (*result.Run, error) {
	run, err := meter.OpenRun(dir)
	if err != nil {
		return nil, err
	}
	return run, genaiperf.Export(filepath.Join(p.artifacts, in.Folder()), p.exportFile, in, run)
}

func (p *profile) tellOfExports(env Environment, path string) {
	if !p.quiet {
		fmt.Fprintln(env.Stderr, "GenAI-Perf's exports:", report.Printable(path))
	}
}
