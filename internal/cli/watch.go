package cli

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/service"
	"github.com/wattmark/wattmark/internal/job/watch"
	"github.com/wattmark/wattmark/internal/job/watch/pods"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/replica"
	"github.com/wattmark/wattmark/internal/sensor/fullcatalog"
)

// watching is the flags of watch.
type watching struct {
	serving
	watch    spec.Watch
	replicas []string
}

func watchCommand(env Environment) *cobra.Command {
	w := &watching{}
	cmd := &cobra.Command{
		Use:   "watch --replica SPEC... [--listen ADDR] [flags]",
		Short: "Meter running servers from their own metrics, with no proxy",
		Long: `Meter vLLM, SGLang, llama.cpp and Triton servers from their own metrics, by model and replica.

A SPEC is ` + replica.Form + `. A URL without a path
gets /metrics. A replica's cards are those that gpus= names, or else those that the exporter
labels with its pod, or else those that the process behind its port is on. model= renames its
model.

In a DaemonSet, --kubernetes-node finds the node's pods that have a GPU. Their metrics are looked
for at the annotations prometheus.io/port and prometheus.io/path, then on their containers' ports,
and if they declare none on 8000, 30000, 8080 and 8002.

/wattmark/ is a live page, and /wattmark/metrics is for Prometheus. Beyond loopback, those routes
need the token in WATTMARK_PROXY_TOKEN.`,
		Example: `  wattmark watch --replica localhost:8000 --listen 127.0.0.1:9410
  wattmark watch --replica localhost:8000,gpus=0 --roll 10m --keep 400d`,
		Args: takes(0, 0, "only flags"),
		RunE: func(cmd *cobra.Command, _ []string) error { return w.run(cmd, env) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&w.replicas, "replica", nil, "a server's `SPEC`; repeatable")
	flags.StringVar(&w.watch.KeyVariable, "api-key-env", "", "send the replicas the API key that is in this environment `variable`")
	flags.StringVar(&w.watch.Node, "kubernetes-node", "", "find the replicas among the pods of the node of this `name`")
	flags.StringVar(&w.watch.Selector, "kubernetes-selector", "", "take the pods that have these `labels`, such as app=vllm, with a GPU or not")
	w.register(flags, "127.0.0.1:9410")
	return cmd
}

func (w *watching) run(cmd *cobra.Command, env Environment) error {
	ctx, s := cmd.Context(), w.watch
	s.Service = w.settings()
	s.Drain = time.Second // for a scrape of its own metrics
	if err := s.Resolve(w.replicas); err != nil {
		return err
	}
	measurement, err := w.measurement(env)
	if err != nil {
		return err
	}
	header, err := keyHeader(env, s.KeyVariable)
	if err != nil {
		return err
	}
	transport := protocol.NewTransport()
	defer transport.CloseIdleConnections()
	log, progress := w.logs(env)
	o := watch.Options{Header: header, Transport: transport, Service: service.Options{
		Subject: "replicas", Settings: s.Service, Config: s.Stored(measurement),
		Choice:  meter.Choice{Measurement: measurement, Catalog: fullcatalog.All()},
		Version: version(), Token: w.token(env), Log: log, Progress: progress,
	}}
	for _, named := range s.Replicas {
		remote := meter.RemoteHost(ctx, named.URL)
		o.Service.Choice.RemoteHost = cmp.Or(o.Service.Choice.RemoteHost, remote)
		o.Replicas = append(o.Replicas, replica.Server{Spec: named, Local: remote == ""})
	}
	if s.Node != "" {
		node, err := pods.Open(s.Node, s.Selector, pods.AccountDir, env.Getenv)
		if err != nil {
			return err
		}
		defer node.Close()
		o.ListPods = node.Servers
		transport.Proxy = nil // no proxy reaches a pod's address
	}

	listener, err := listen(ctx, s.Listen)
	if err != nil {
		return err
	}
	o.Ready = func() { w.announce(env, "Live page at http://%s/wattmark/", listener.Addr()) }
	res, err := watch.Run(ctx, listener, o)
	if err != nil {
		return noResult(ctx, err)
	}
	return w.showLast(env, res)
}

// keyHeader has the API key that is in a variable, if one is named.
func keyHeader(env Environment, variable string) (http.Header, error) {
	if variable == "" {
		return nil, nil
	}
	key := env.Getenv(variable)
	if key == "" {
		return nil, errNoKey
	}
	return http.Header{"Authorization": {"Bearer " + key}}, nil
}

var errNoKey = errors.New("--api-key-env names a variable that is not set; put the key in one, and give its name")
