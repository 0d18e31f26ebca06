package proxy

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/job/service"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/replica"
	"github.com/wattmark/wattmark/internal/sensor"
)

const (
	// placeEvery is how often the replicas' cards are looked for, and askEvery how often one whose
	// models are known is asked for them again.
	placeEvery = 5 * time.Second
	askEvery   = time.Minute
)

// A placer keeps the service told of which cards serve which model.
type placer struct {
	Options
	service  *service.Service
	client   *http.Client
	isOllama func() bool
	backs    []*backend // those that the user named
	said     map[string]string
}

// A backend is a replica behind the upstream.
type backend struct {
	replica.Server
	// models is those that it last listed. One that is "" stands for all.
	models []string
	asked  time.Time
}

func newPlacer(ctx context.Context, o Options, s *service.Service, f *forwarder) *placer {
	p := &placer{Options: o, service: s, isOllama: f.isOllama.Load, said: map[string]string{}}
	p.client = &http.Client{Transport: f.unkept, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	for _, spec := range o.Replicas {
		p.backs = append(p.backs, &backend{Server: replica.Server{Spec: spec, Local: meter.RemoteHost(ctx, spec.URL) == ""}})
	}
	return p
}

func (p *placer) run(ctx context.Context) {
	for meter.Sleep(ctx, placeEvery) == nil {
		p.place(ctx)
	}
}

func (p *placer) place(ctx context.Context) {
	node := replica.Node{Devices: p.service.Devices(), States: p.service.States()}
	var present []journal.Replica
	if len(p.backs) == 0 {
		present = []journal.Replica{p.loneUpstream(node)}
	} else {
		node.Chosen = len(p.Choice.GPUs) > 0
		present = p.named(ctx, node)
	}
	p.service.Place(present)
	for _, r := range present {
		if r.Doubt != "" && r.Doubt != p.said[r.Name] {
			p.Log("Requests have no energy figure, as " + r.Doubt)
		}
		p.said[r.Name] = r.Doubt
	}
}

// loneUpstream is the upstream, of which the user has said nothing. What the sensors' labels and
// processes leave open, the cards' power may yet show.
func (p *placer) loneUpstream(node replica.Node) journal.Replica {
	server := replica.Server{Spec: replica.Spec{URL: p.Upstream}, Local: p.Choice.RemoteHost == ""}
	lone := journal.Replica{Name: server.Name(), Inferred: true}
	pods := podsOn(node)
	host, _ := os.Hostname() // a pod's containers share it, so a sidecar has its server's
	if slices.ContainsFunc(pods, func(pod sensor.Pod) bool { return pod.Name == host }) {
		server.Pod = host
		lone.Name = host
	}
	found := replica.Join([]replica.Server{server}, node)[0]
	switch {
	case found.Doubt == "":
		lone.Namespace = found.Namespace
		for _, d := range node.Devices {
			if !isCard(d) || slices.Contains(found.Devices, d.ID) {
				lone.Devices = append(lone.Devices, d.ID)
			}
		}
	case len(pods) > 1:
		lone.Doubt = fmt.Sprintf("%d pods have the cards that are counted, and it is not known which part is this server's; "+
			"give it cards of its own, and name them with --replica URL,pod=NAME or --gpus", len(pods))
	case len(pods) == 1:
		lone.Namespace = pods[0].Namespace
	}
	// On one card, Ollama is no gateway. It keeps a request waiting while it swaps models.
	if p.isOllama() && found.Doubt == "" && (len(found.Devices) == 1 || !slices.ContainsFunc(node.Devices, isCard)) {
		lone.Inferred = false
	}
	if lone.Inferred && len(lone.Devices) == len(node.Devices) {
		lone.Devices = nil // which is all of them, so that nothing changes as processes come and go
	}
	return lone
}

func isCard(d sensor.Device) bool { return d.Kind == sensor.GPU }

func podsOn(node replica.Node) (pods []sensor.Pod) {
	for _, d := range node.Devices {
		for _, pod := range node.States[d.ID].Pods {
			if !slices.Contains(pods, pod) {
				pods = append(pods, pod)
			}
		}
	}
	return pods
}

// named has a record for each model of each replica that the user named.
func (p *placer) named(ctx context.Context, node replica.Node) (present []journal.Replica) {
	var servers []replica.Server
	var asking sync.WaitGroup
	for _, b := range p.backs {
		servers = append(servers, b.Server)
		asking.Go(func() { p.findModels(ctx, b) })
	}
	asking.Wait()
	for i, found := range replica.Join(servers, node) {
		b := p.backs[i]
		r := journal.Replica{Name: b.Name(), Namespace: found.Namespace, Devices: found.Devices, Doubt: found.Doubt}
		if len(b.models) == 0 {
			r.Doubt = fmt.Sprintf("the replica %s has not listed its models; add model=NAME to its --replica", r.Name)
			present = append(present, r)
		}
		for _, model := range b.models {
			r.Model = model
			present = append(present, r)
		}
	}
	return present
}

func (p *placer) findModels(ctx context.Context, b *backend) {
	switch {
	case b.Model != "":
		b.models = []string{modelName(b.Model)}
	case len(p.backs) == 1 && hostOf(b.URL) == hostOf(p.Upstream):
		b.models = []string{""}
	case len(b.models) == 0 || time.Since(b.asked) > askEvery:
		b.asked = time.Now()
		listed := modelsAt(ctx, p.client, b.URL)
		if len(listed) > 0 { // one that is down keeps those that it had
			b.models = listed
		}
	}
}

func hostOf(address string) string {
	u, _ := url.Parse(address) // it has been checked
	return u.Host
}

// checkCards refuses a replica that names a card which is not there.
func checkCards(replicas []replica.Spec, devices []sensor.Device) error {
	for _, spec := range replicas {
		_, err := spec.Cards(devices)
		if err != nil {
			return err
		}
	}
	return nil
}
