package experiment

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/sensor"
)

// auditReplicas keeps the tokens of several servers from being put on the energy of only some.
func (r *run) auditReplicas(ctx context.Context) error {
	var hosts []string
	for _, address := range r.Config.Endpoint.URLs {
		hosts = append(hosts, meter.RemoteHost(ctx, address))
	}
	unmetered, fewerCards := coverage(hosts, r.devices)
	withhold := func(reason string) {
		r.meter.Record(journal.Record{Absent: &journal.Absent{Code: runcode.ReplicasUnmetered, Reason: reason}})
	}
	cardsAreNamed := len(r.Config.Measurement.GPUs) > 0
	switch {
	case unmetered != "":
		withhold(r.names.Sprintf("%s; give an exporter on each with %s, or if they are one machine name it alike in each address", unmetered, setting.MetricsURLs))
	case fewerCards && !cardsAreNamed: // forwarded ports, or a gateway, put many machines at one address
		withhold(r.names.Sprintf("%d servers take the requests, and fewer cards are counted; give the other cards' exporters with %s, or if the servers share these cards name them with %s",
			len(hosts), setting.MetricsURLs, setting.GPUs))
	case fewerCards:
		r.meter.Warn(runcode.ReplicasShareCards, "%d servers take the requests, and fewer cards are counted. The energy holds only if they all run on those.", len(hosts))
	}
	return nil
}

// coverage says in a clause that the devices cannot be those of all the servers, of which each has its
// host, or "" for this one. It goes by their numbers, as an exporter has its own name for its host.
func coverage(hosts []string, devices []sensor.Device) (unmetered string, fewerCards bool) {
	hasWall := slices.ContainsFunc(devices, func(d sensor.Device) bool { return d.Kind == sensor.Wall })
	if len(devices) == 0 || hasWall { // whose meter may feed any number of machines
		return "", false
	}
	serving := map[string]bool{}
	for _, host := range hosts {
		serving[strings.ToLower(host)] = true
	}
	metered := map[string]bool{}
	cards := 0
	for _, d := range devices {
		metered[d.Host] = true
		if d.Kind == sensor.GPU {
			cards++
		}
	}
	if len(metered) < len(serving) {
		unmetered = fmt.Sprintf("the servers are on %d hosts, and the sensors on only %d", len(serving), len(metered))
	}
	return unmetered, cards > 0 && cards < len(hosts)
}

// compareReplicas warns if the other servers reveal that they are not as the first.
func (r *run) compareReplicas(ctx context.Context, first protocol.Identity) {
	replicas := r.server.Replicas()
	for _, replica := range replicas[1:] {
		own := replica.IdentifyAll(ctx)
		if own != first {
			r.notes.Add(runcode.ModelVaried, "%s reveals other weights or another engine than %s, so the figures are of a mixture. The setup names those of the first.", replica.Name, replicas[0].Name)
		}
	}
}
