package cli

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/job/proxy"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/sensor/fullcatalog"
	"github.com/wattmark/wattmark/internal/view/report"
)

// proxying is the flags of proxy.
type proxying struct {
	measuring
	settings spec.Proxy
	noUsage  bool
}

func proxyCommand(env Environment) *cobra.Command {
	p := &proxying{settings: spec.Proxy{Roll: time.Hour, Drain: 2 * time.Minute}}
	cmd := &cobra.Command{
		Use:   "proxy --upstream URL [--listen ADDR] [flags]",
		Short: "Meter an application's requests on their way to a server",
		Long: `Meter an application's requests on their way to an OpenAI-compatible or Ollama server.

Point the application at the proxy. Each reply gets an X-Wattmark-Request-Id header, and
/wattmark/requests/ID gives its joules. /wattmark/ is a live page, and /wattmark/metrics is
for Prometheus. Beyond loopback, those routes need the token in WATTMARK_PROXY_TOKEN.`,
		Example: `  wattmark proxy --upstream localhost:8000 --listen 127.0.0.1:8080
  wattmark proxy --upstream localhost:11434 --tenant-header X-Team --record chat --keep 30d`,
		Args: takes(0, 0, "only flags"),
		RunE: func(cmd *cobra.Command, _ []string) error { return p.run(cmd, env) },
	}
	flags, s := cmd.Flags(), &p.settings
	flags.SortFlags = false
	flags.StringVar(&s.Upstream, "upstream", "", "the server's `address`")
	flags.StringVar(&s.Listen, "listen", "127.0.0.1:8080", "the `address` to serve on; port 0 takes a free one")
	flags.StringVar(&s.TenantHeader, "tenant-header", "X-Tenant", "the `header` that says whose request it is")
	flags.IntVar(&s.MaxLabels, "max-labels", 100, "the most models, and tenants, that the metrics tell apart")
	flags.BoolVar(&p.noUsage, "no-ask-usage", false, "do not ask for the token counts of a stream whose client did not")
	flags.StringVar(&s.Record, "record", "", "keep the energy profile of this `name` up to date")
	flags.StringVar(&s.Profiles, "profiles", estimate.DefaultFile, "the `file` of profiles")
	flags.Var((*seconds)(&s.Roll), "roll", "begin a new result folder this often")
	flags.Var((*seconds)(&s.Keep), "keep", "remove result folders older than this, such as 30d (default: keep all)")
	flags.Var((*seconds)(&s.Drain), "drain", "when stopped, wait this long for the requests in flight")
	p.sensing.register(flags)
	p.register(flags, defaultBaseline)
	return cmd
}

func (p *proxying) run(cmd *cobra.Command, env Environment) error {
	ctx, s := cmd.Context(), p.settings
	s.AskUsage = !p.noUsage
	s.ResultsDir = p.output
	s.Baseline = time.Duration(p.baseline)
	if err := s.Resolve(); err != nil {
		return err
	}
	measurement, err := p.measurement(env)
	if err != nil {
		return err
	}
	listener, err := listen(ctx, s.Listen)
	if err != nil {
		return err
	}
	var saying sync.Mutex
	say := func(out io.Writer, line string) {
		saying.Lock()
		defer saying.Unlock()
		fmt.Fprintln(out, report.Printable(line))
	}
	res, err := proxy.Run(ctx, listener, proxy.Options{
		Proxy: s, Version: version(), Token: env.Getenv("WATTMARK_PROXY_TOKEN"),
		Choice: meter.Choice{Measurement: measurement, Catalog: fullcatalog.All(), RemoteHost: meter.RemoteHost(ctx, s.Upstream)},
		Log:    func(line string) { say(env.Stderr, line) },
		Progress: func(line string) {
			if !p.quiet {
				say(env.Stderr, line)
			}
		},
		Ready: func() {
			out := env.Stdout
			if p.json {
				out = env.Stderr
			}
			say(out, fmt.Sprintf("Proxy at http://%s, forwarding to %s", listener.Addr(), s.ShownUpstream()))
			say(out, fmt.Sprintf("Live page at http://%s/wattmark/", listener.Addr()))
		},
	})
	switch {
	case err != nil:
		return noResult(ctx, err)
	case res == nil:
		return failed(errors.New("no result could be written"))
	}
	return failed(p.show(env, env.Stdout, res, func(out io.Writer, style report.Style) error { return report.Summary(out, res, style) }))
}
