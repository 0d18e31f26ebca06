package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/job/proxy"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/replica"
	"github.com/wattmark/wattmark/internal/sensor/fullcatalog"
)

// proxying is the flags of proxy.
type proxying struct {
	serving
	proxy    spec.Proxy
	replicas []string
	noUsage  bool
}

func proxyCommand(env Environment) *cobra.Command {
	p := &proxying{}
	p.service.Drain = 2 * time.Minute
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
	flags, s := cmd.Flags(), &p.proxy
	flags.SortFlags = false
	flags.StringVar(&s.Upstream, "upstream", "", "the server's `address`")
	flags.StringArrayVar(&p.replicas, "replica", nil, "a `server` behind the upstream and its cards, as "+replica.Form+"; repeatable. Without model=, it is asked for its models")
	flags.StringSliceVar(&s.TenantFrom, "tenant-from", []string{spec.TenantFromHeader}, "the `places` that name a request's tenant, tried in turn: header; user, in the body; or key, for key- and 12 digits of the API key's SHA-256")
	flags.StringVar(&s.TenantHeader, "tenant-header", "X-Tenant", "the `header` that says whose request it is")
	flags.BoolVar(&p.noUsage, "no-ask-usage", false, "do not ask for the token counts of a stream whose client did not")
	flags.BoolVar(&s.ReplyEnergy, "reply-energy", false, "put its energy into every reply, and not only where X-Wattmark-Energy: true asks for it")
	flags.StringVar(&s.Record, "record", "", "keep the energy profile of this `name` up to date")
	flags.StringVar(&s.Profiles, "profiles", estimate.DefaultFile, "the `file` of profiles")
	flags.Var((*seconds)(&p.service.Drain), "drain", "when stopped, wait this long for the requests in flight")
	p.register(flags, "127.0.0.1:8080")
	return cmd
}

func (p *proxying) run(cmd *cobra.Command, env Environment) error {
	ctx, s := cmd.Context(), p.proxy
	s.AskUsage = !p.noUsage
	s.Service = p.settings()
	for _, text := range p.replicas {
		parsed, err := replica.Parse(text)
		if err != nil {
			return err
		}
		s.Replicas = append(s.Replicas, parsed)
	}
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
	log, progress := p.logs(env)
	res, err := proxy.Run(ctx, listener, proxy.Options{
		Proxy: s, Version: version(), Token: p.token(env), Log: log, Progress: progress,
		Choice: meter.Choice{Measurement: measurement, Catalog: fullcatalog.All(), RemoteHost: meter.RemoteHost(ctx, s.Upstream)},
		Ready: func() {
			p.announce(env, "Proxy at http://%s, forwarding to %s", listener.Addr(), s.ShownUpstream())
			p.announce(env, "Live page at http://%s/wattmark/", listener.Addr())
		},
	})
	if err != nil {
		return noResult(ctx, err)
	}
	return p.showLast(env, res)
}
