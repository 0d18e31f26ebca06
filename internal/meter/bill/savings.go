package bill

import (
	"cmp"
	"slices"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
)

// replicaTime is how one replica spent its metered time.
type replicaTime struct {
	seconds, idleSeconds float64
	idle                 amount
	model                string // of its idle time
}

func (l *Ledger) addToReplica(e Entry, b balance, share float64) {
	if !b.metered || e.Seconds == 0 || e.Kind != result.Work && e.Kind != result.Idle {
		return
	}
	key := result.Account{Namespace: e.Namespace, Replica: e.Replica}
	r := l.replicas[key]
	if r == nil {
		r = &replicaTime{}
		l.replicas[key] = r
	}
	r.seconds += e.Seconds * share
	if e.Kind == result.Idle {
		r.idleSeconds += e.Seconds * share
		r.idle = r.idle.plus(b.amount)
		r.model = cmp.Or(e.Model, r.model)
	}
}

func (l *Ledger) mostlyIdle() []IdleReplica {
	found := []IdleReplica{}
	for key, r := range l.replicas {
		if r.idleSeconds <= r.seconds/2 {
			continue
		}
		footprint := l.footprint(r.idle, 0)
		found = append(found, IdleReplica{
			Replica: key.Replica, Namespace: key.Namespace, Model: r.model, IdleShare: tidy(r.idleSeconds / r.seconds),
			IdleKWh: figures.Known(r.idle.joules).Per(energy.JoulesPerKWh), IdleCost: footprint.Cost, IdleCO2G: footprint.CO2G,
		})
	}
	slices.SortFunc(found, func(a, b IdleReplica) int {
		return cmp.Or(cmp.Compare(b.IdleKWh.Estimate.Value, a.IdleKWh.Estimate.Value), cmp.Compare(a.Replica, b.Replica), cmp.Compare(a.Namespace, b.Namespace))
	})
	return found
}
