package watch

import (
	"maps"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/replica"
)

// place tells the service which cards serve which models now, and which replicas do not answer.
// The caller holds the lock.
func (w *watcher) place() {
	var replicas []*watched
	var servers []replica.Server
	for _, name := range slices.Sorted(maps.Keys(w.watched)) {
		if r := w.watched[name]; !r.presumed {
			replicas = append(replicas, r)
			servers = append(servers, r.Server)
		}
	}
	placements := replica.Join(servers, replica.Node{
		Devices: w.service.Devices(), States: w.service.States(), Chosen: len(w.Service.Choice.GPUs) > 0,
	})

	var present []journal.Replica
	var failures []string
	for i, r := range replicas {
		p := placements[i]
		if len(p.Devices) == 0 && r.failure != "" && areFree(r.placed.Devices, placements) {
			p = r.placed // a server that restarts has no process on its cards for a while
		}
		if p.Doubt != "" && p.Doubt != r.placed.Doubt {
			w.Service.Log("Its energy is not known, as " + p.Doubt)
		}
		r.placed = p
		for _, model := range r.models {
			present = append(present, journal.Replica{Name: r.name, Model: model, Namespace: p.Namespace, Devices: p.Devices, Doubt: p.Doubt})
		}
		if r.failure != "" {
			failures = append(failures, r.failure)
		}
	}
	w.service.Place(present)
	w.service.SetUpstream(strings.Join(failures, ". "))
}

// areFree reports whether there are cards, and no server has any of them.
func areFree(cards []string, placements []replica.Placement) bool {
	for _, p := range placements {
		if slices.ContainsFunc(p.Devices, func(id string) bool { return slices.Contains(cards, id) }) {
			return false
		}
	}
	return len(cards) > 0
}
