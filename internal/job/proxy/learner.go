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
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

const (
	// learnEvery is how often the profile file is written, if there is news.
	learnEvery = 5 * time.Second
	// A profile keeps the latest keptRows, and takes at most newRows at a time, so that a burst
	// does not replace them all.
	keptRows, newRows = 5000, 250
	learntModels      = 20
	// A request that lasts this many times its own share of the time has had company.
	sharedTime = 1.5
)

// A learner keeps energy profiles up to date from the traffic, one for each model.
type learner struct {
	Options

	mu      sync.Mutex
	devices []sensor.Device
	lessons map[string]*lesson // by model

	failures map[string]string // the last that was said of each model
}

// A lesson is a model's requests since the file was last written.
type lesson struct {
	rows        []estimate.Row
	concurrency []float64
	basis       sensor.Basis
	// idleW is the latest that was taken out of the rows; seconds and joules are their sums.
	idleW           energy.Estimate
	seconds, joules float64
	// unsplit counts the rows that shared the devices with others, and whose phases are not known.
	unsplit int
}

func (l *learner) setDevices(devices []sensor.Device) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.devices = devices
}

func (l *learner) take(settled []*call, idleW energy.Estimate) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range settled {
		r := c.reply
		if r.Err != nil || r.InputTokens == nil || r.OutputTokens == nil || r.TokenSource != "usage" || *r.InputTokens == 0 ||
			math.IsNaN(c.charge.AboveIdleJ) || c.alone <= 0 || result.Cold(c.request(r.Sent)) {
			continue
		}
		if l.lessons[c.model] == nil && len(l.lessons) < learntModels {
			l.lessons[c.model] = &lesson{}
		}
		if s := l.lessons[c.model]; s != nil && len(s.rows) < newRows {
			s.rows = append(s.rows, estimate.NewRow(estimate.Size{Input: *r.InputTokens, Output: *r.OutputTokens}, c.charge.AboveIdleJ))
			s.concurrency = append(s.concurrency, r.End.Sub(r.Sent).Seconds()/c.alone)
			s.basis = c.basis
			s.idleW = idleW
			s.seconds += c.alone
			s.joules += c.charge.AboveIdleJ
			if math.IsNaN(c.charge.PrefillJ) && r.End.Sub(r.Sent).Seconds() > sharedTime*c.alone {
				s.unsplit++
			}
		}
	}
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
	news := map[string]*estimate.Profile{}
	l.mu.Lock()
	for model, s := range l.lessons {
		if len(s.rows) > 0 {
			slices.Sort(s.concurrency)
			setup := estimate.SetupOf(l.devices)
			setup.Basis = s.basis
			setup.Method = estimate.Live
			setup.Model = model
			setup.Concurrency = int(math.Round(s.concurrency[len(s.rows)/2]))
			news[model] = estimate.NewProfile(setup, s.rows)
			l.lessons[model] = &lesson{}
			news[model].Doubt(slices.Concat(estimate.IdleDoubt(s.idleW, s.seconds, s.joules), estimate.BusyDoubt(l.devices, s.idleW)))
			news[model].AllowForIdle(s.idleW, s.seconds, s.joules)
			if 2*s.unsplit > len(s.rows) {
				news[model].Doubt(notice.List{{Code: notice.EqualShare}})
			}
		}
	}
	l.mu.Unlock()
	for _, model := range slices.Sorted(maps.Keys(news)) {
		_, err := estimate.Update(ctx, l.Profiles, func(b *estimate.Book) error {
			return b.Follow(profileFor(b, l.Record, model), news[model], keptRows)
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
	if p := b.Profiles[name]; p == nil || estimate.SameModel(p.Setup.Model, model) {
		return name
	}
	return name + "/" + estimate.ModelName(model)
}
