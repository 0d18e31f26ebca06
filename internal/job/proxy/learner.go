package proxy

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/idle"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

const (
	// learnEvery is how often the profile file is written, if there is news.
	learnEvery = 5 * time.Second
	// A profile keeps the latest keptRows, and takes at most newRows at a time, so that a burst
	// does not replace them all.
	keptRows     = 5000
	newRows      = 250
	learntModels = 20
	// A request that lasts this many times its own share of the time has had company.
	sharedTime = 1.5
)

// A learner keeps energy profiles up to date from the traffic, one for each model.
type learner struct {
	Options
	meter interface {
		Devices() []sensor.Device
		IdlePower() idle.Power
	}

	mu        sync.Mutex
	unwritten map[string]*newRequests // by model

	failures map[string]string // the last that was said of each model
}

// newRequests is a model's requests since the file was last written.
type newRequests struct {
	rows        []estimate.Row
	concurrency []float64
	basis       sensor.Basis
	// idleW is the latest that was taken out of the rows; seconds and joules are their sums.
	idleW           energy.Estimate
	seconds, joules float64
	// unsplit counts the rows that shared the devices with others, and whose phases are not known.
	unsplit int
}

func (l *learner) take(settled []*call) {
	power := l.meter.IdlePower()
	if power == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range settled {
		if !isSample(c) {
			continue
		}
		if l.unwritten[c.model] == nil && len(l.unwritten) < learntModels {
			l.unwritten[c.model] = &newRequests{}
		}
		n := l.unwritten[c.model]
		if n != nil && len(n.rows) < newRows {
			n.add(c, power.Sum())
		}
	}
}

// isSample reports whether a call shows what a request of its size costs.
func isSample(c *call) bool {
	r := c.reply
	counted := r.TokenSource == "usage" && r.InputTokens != nil && r.OutputTokens != nil && *r.InputTokens > 0
	charged := !math.IsNaN(c.charge.AboveIdleJ) && c.alone > 0
	return r.Err == nil && counted && charged && !result.Cold(c.request(r.Sent))
}

func (n *newRequests) add(c *call, idleW energy.Estimate) {
	r := c.reply
	concurrency := r.End.Sub(r.Sent).Seconds() / c.alone
	n.rows = append(n.rows, estimate.NewRow(estimate.Size{Input: *r.InputTokens, Output: *r.OutputTokens}, c.charge.AboveIdleJ))
	n.concurrency = append(n.concurrency, concurrency)
	n.basis = c.basis
	n.idleW = idleW
	n.seconds += c.alone
	n.joules += c.charge.AboveIdleJ
	if math.IsNaN(c.charge.PrefillJ) && concurrency > sharedTime {
		n.unsplit++
	}
}

func (n *newRequests) profile(model string, devices []sensor.Device) *estimate.Profile {
	slices.Sort(n.concurrency)
	setup := estimate.SetupOf(devices)
	setup.Basis = n.basis
	setup.Method = estimate.Live
	setup.Model = model
	setup.Concurrency = int(math.Round(n.concurrency[len(n.rows)/2]))
	p := estimate.NewProfile(setup, n.rows)
	p.Doubt(slices.Concat(estimate.IdleDoubt(n.idleW, n.seconds, n.joules), estimate.BusyDoubt(devices, n.idleW)))
	p.AllowForIdle(n.idleW, n.seconds, n.joules)
	if 2*n.unsplit > len(n.rows) {
		p.Doubt(notice.List{{Code: notice.EqualShare}})
	}
	return p
}

func (l *learner) run(ctx context.Context) {
	for meter.Sleep(ctx, learnEvery) == nil {
		l.write(ctx)
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), learnEvery)
	defer cancel()
	l.write(last)
}

func (l *learner) write(ctx context.Context) {
	profiles := map[string]*estimate.Profile{}
	l.mu.Lock()
	for model, n := range l.unwritten {
		if len(n.rows) > 0 {
			profiles[model] = n.profile(model, l.meter.Devices())
			l.unwritten[model] = &newRequests{}
		}
	}
	l.mu.Unlock()
	for _, model := range slices.Sorted(maps.Keys(profiles)) {
		_, err := estimate.Update(ctx, l.Profiles, func(b *estimate.Book) error {
			return b.Follow(profileFor(b, l.Record, model), profiles[model], keptRows)
		})
		if err == nil {
			delete(l.failures, model)
		} else if err.Error() != l.failures[model] {
			l.failures[model] = err.Error()
			l.Log(fmt.Sprintf("The profile is not kept up to date: %v", err))
		}
	}
}

// profileFor is the name itself for the model that came first, and NAME/MODEL for any other.
func profileFor(b *estimate.Book, name, model string) string {
	p := b.Profiles[name]
	if p == nil || estimate.SameModel(p.Setup.Model, model) {
		return name
	}
	return name + "/" + estimate.ModelName(model)
}
