package tally

import (
	"cmp"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/journal"
)

// This file groups the devices by the replicas that they serve.

// A pool is some devices, for as long as the same replicas have them. Each device is in one pool
// at any time. No sensor tells apart the replicas of one pool.
type pool struct {
	energy.Window
	devices  []int             // by their places among those that are counted
	replicas []journal.Replica // none, if the devices are unused
}

// pools covers the window, in the order of the pools' starts.
func (t *tally) pools(w energy.Window) (pools []*pool) {
	changes := slices.Clone(t.log.Replicas)
	if len(changes) == 0 && t.log.Requests.Len() > 0 {
		changes = []journal.Replica{{}} // an unnamed server
	}
	slices.SortStableFunc(changes, func(a, b journal.Replica) int { return cmp.Compare(a.At, b.At) })
	var present []journal.Replica
	var open []*pool
	for from := w.From; ; from = changes[0].At {
		for len(changes) > 0 && changes[0].At <= from {
			present = changes[0].Applied(present)
			changes = changes[1:]
		}
		before := open
		open = t.group(present)
		for i, p := range open {
			same := slices.IndexFunc(before, p.continues)
			if same >= 0 {
				before[same].replicas = p.replicas
				open[i] = before[same]
			} else {
				p.From = from
				pools = append(pools, p)
			}
		}
		isLast := len(changes) == 0 || changes[0].At >= w.To
		to := w.To
		if !isLast {
			to = changes[0].At
		}
		for _, p := range open {
			p.To = to
		}
		if isLast {
			return pools
		}
	}
}

// group puts together the replicas that share a device, or between which a request could go to either.
func (t *tally) group(replicas []journal.Replica) (pools []*pool) {
	slices.SortFunc(replicas, func(a, b journal.Replica) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Model, b.Model))
	})
	unclaimed := slices.DeleteFunc(t.allDevices(), func(device int) bool {
		return slices.ContainsFunc(replicas, func(r journal.Replica) bool { return t.claims(r, device) })
	})
	unused := &pool{devices: unclaimed}
	for _, r := range replicas {
		p := &pool{replicas: []journal.Replica{r}}
		p.devices = slices.DeleteFunc(t.allDevices(), func(device int) bool { return !t.claims(r, device) })
		if len(r.Devices) == 0 {
			p.devices = slices.Clone(unclaimed)
			unused.devices = nil
		}
		pools = slices.DeleteFunc(pools, func(other *pool) bool {
			sharesDevice := slices.ContainsFunc(other.devices, func(device int) bool { return slices.Contains(p.devices, device) })
			sharesRequests := t.log.Requests.Len() > 0 && other.serves(r.Model)
			if sharesDevice || sharesRequests {
				p.devices = distinct(slices.Concat(other.devices, p.devices))
				p.replicas = slices.Concat(other.replicas, p.replicas)
			}
			return sharesDevice || sharesRequests
		})
		pools = append(pools, p)
	}
	if len(unused.devices) > 0 {
		pools = append(pools, unused)
	}
	return pools
}

func (t *tally) claims(r journal.Replica, device int) bool {
	return slices.Contains(r.Devices, t.res.Energy.Devices[device].ID)
}

func (p *pool) continues(earlier *pool) bool {
	return slices.Equal(p.devices, earlier.devices) && slices.EqualFunc(p.replicas, earlier.replicas, journal.Replica.SamePlace)
}

func (p *pool) serves(model string) bool {
	return slices.ContainsFunc(p.replicas, func(r journal.Replica) bool { return r.Model == model })
}

// isNamed reports whether each replica's devices are known, and not merely those that are left.
func (p *pool) isNamed() bool {
	return !slices.ContainsFunc(p.replicas, func(r journal.Replica) bool { return len(r.Devices) == 0 || r.Inferred })
}

// serversOf lists the replicas that a request for a model may have gone to.
func (p *pool) serversOf(model string) []journal.Replica {
	if !p.serves(model) {
		model = ""
	}
	return slices.DeleteFunc(slices.Clone(p.replicas), func(r journal.Replica) bool { return r.Model != model })
}

// overlap is how long a stretch lay in the pool's time, and negative if it lay apart.
func (p *pool) overlap(w energy.Window) time.Duration { return min(p.To, w.To) - max(p.From, w.From) }

// distinct sorts values in place, and drops those that repeat.
func distinct[T cmp.Ordered](values []T) []T {
	slices.Sort(values)
	return slices.Compact(values)
}
