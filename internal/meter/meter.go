// Package meter is what every measuring command shares: it reads the sensors into
// a journal on one clock, takes the caller's requests into the same journal, and
// turns that into a result folder. It knows nothing of servers or protocols.
package meter

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/journalfile"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/secret"
	"github.com/wattmark/wattmark/internal/sensor"
)

// RestAfterLoad outlasts the raised power that follows work: about 1.8 s on an
// RTX 3090.
const RestAfterLoad = 2 * time.Second

// Options describes a run to be recorded.
type Options struct {
	Parent string // the folder in which the result's own is made
	Label  string // for that folder's name
	Config any    // stored as config.json; it must hold no secret
	// Header is the journal's, whose platform is filled in here. So are its host and
	// start, unless it has a start: the run is then one that another program recorded.
	Header  journal.Header
	Sensors *Sensors // nil for a run that reads none
	// OnError, if set, is called, once and from any goroutine, if records have to be dropped.
	OnError func(error)
}

// Meter records one run. It is safe for concurrent use.
type Meter struct {
	zero    time.Time
	folder  *store.Folder
	journal *journalfile.Writer
	sampler *sampler
}

// Start makes the result folder and begins reading the sensors, which it takes
// over even if it fails. The caller must call Finish.
func Start(o Options) (*Meter, error) {
	sensors := o.Sensors
	if sensors == nil {
		sensors = &Sensors{}
	}
	defer sensors.Close() // the sampler leaves none to close

	m := &Meter{zero: time.Now()}
	header := o.Header
	header.Setup.Platform = runtime.GOOS + "/" + runtime.GOARCH
	if header.Started.IsZero() {
		header.Started = m.zero.UTC()
		header.Setup.Host, _ = os.Hostname()
	}
	setup := &header.Setup
	for _, text := range []*string{&setup.Name, &setup.Model, &setup.Image, &setup.Dataset} {
		*text = secret.Text(*text)
	}
	opening := append([]journal.Record{{Header: &header}}, sensors.opening()...)
	var err error
	m.folder, err = store.Create(o.Parent, secret.Text(o.Label), m.zero, o.Config)
	if err != nil {
		return nil, err
	}
	m.journal, err = journalfile.Create(store.JournalDir(m.folder.Dir), opening, o.OnError)
	if err != nil {
		m.folder.Discard()
		return nil, err
	}
	m.sampler = startSampler(sensors, m.Now, m.journal.Append)
	return m, nil
}

// Dir is the result folder.
func (m *Meter) Dir() string { return m.folder.Dir }

// Now reads the run's monotonic clock.
func (m *Meter) Now() time.Duration { return m.At(time.Now()) }

// At places a reading of time.Now on the run's clock.
func (m *Meter) At(t time.Time) time.Duration { return t.Sub(m.zero) }

// HasDevices reports whether any energy is being counted.
func (m *Meter) HasDevices() bool { return len(m.sampler.tracks) > 0 }

// Power is the devices' present draw, for display; ok is false if one is silent.
func (m *Meter) Power() (watts float64, basis sensor.Basis, ok bool) { return m.sampler.power() }

// States is the latest telemetry of each device that has any.
func (m *Meter) States() []sensor.State { return m.sampler.states() }

// SoFar is the result as it stands.
func (m *Meter) SoFar() (*result.Result, error) {
	log, err := m.journal.Read()
	if err != nil {
		return nil, err
	}
	run, err := tally.Compute(log, m.Dir())
	if err != nil {
		return nil, err
	}
	return &run.Result, nil
}

// Record adds to the journal what the sensors and the other methods do not.
func (m *Meter) Record(r journal.Record) { m.journal.Append(r) }

// Flush waits for the disk. A caller that can outrun it must do so now and then.
func (m *Meter) Flush() error { return m.journal.Flush() }

// Request records a request that has been sent, or has ended.
func (m *Meter) Request(r journal.Request) {
	if r.Error != "" {
		r.Error = secret.Text(r.Error)
	}
	m.journal.Append(journal.Record{Request: &r})
}

// Warn adds a warning to the result.
func (m *Meter) Warn(code notice.Code, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	m.journal.Append(journal.Record{Note: &notice.Notice{Code: code, Message: secret.Text(message)}})
}

// Baseline waits out rest, and then takes the next d as the devices' idle power.
// The caller keeps them quiet.
func (m *Meter) Baseline(ctx context.Context, rest, d time.Duration) error {
	if err := Sleep(ctx, rest); err != nil {
		return err
	}
	from := m.Now()
	if err := Sleep(ctx, d); err != nil {
		return err
	}
	m.journal.Append(journal.Record{Baseline: &journal.Span{From: from, To: m.Now()}})
	return nil
}

// Settle waits until the sensors have shown the quiet that began at quietSince.
// Call it before a window opens and after it closes: the energy at an edge is
// worked out from the updates beside it.
func (m *Meter) Settle(ctx context.Context, quietSince time.Duration) error {
	return m.sampler.settle(ctx, quietSince)
}

// DiskFailing reports whether the journal is waiting in memory for its disk.
func (m *Meter) DiskFailing() bool { return m.journal.Failing() }

// Dropping reports whether the journal has waited so long for its disk that it takes no more.
func (m *Meter) Dropping() bool { return m.journal.Err() != nil }

// AwaitDisk gives a disk that is failing a last chance before Finish, and calls waiting, unless
// that is nil, if it has to. It waits for a tenth as long as the run has taken, since that is what is at stake.
func (m *Meter) AwaitDisk(ctx context.Context, waiting func(time.Duration)) {
	const retry = 200 * time.Millisecond
	if m.Flush() == nil {
		return
	}
	patience := m.Now() / 10
	if waiting != nil {
		waiting(patience)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for Sleep(ctx, retry) == nil {
		if m.Flush() == nil {
			return
		}
	}
}

// Finish stops recording, and computes and stores the result. It computes from the
// journal, as the recovery of a killed run does. If the result could be computed but
// not stored, it returns both the result and the error.
func (m *Meter) Finish(end journal.End) (*result.Result, error) {
	defer m.folder.Release()
	m.sampler.stop()
	end.Error = secret.Text(end.Error)
	m.journal.Append(journal.Record{End: &end})
	writeErr := m.journal.Close()
	log, err := m.journal.Read()
	var run *result.Run
	if err == nil {
		if dropped := m.journal.Err(); dropped != nil {
			log.End = &journal.End{Status: journal.Failed, Error: dropped.Error(), ExitStatus: end.ExitStatus}
		}
		run, err = tally.Compute(log, m.folder.Dir)
	}
	if err != nil {
		return nil, cmp.Or(writeErr, fmt.Errorf("there is no result, as the run's journal cannot be read back (%w); leave its folder in place while it runs", err))
	}
	if err = m.folder.Finish(run); err != nil && writeErr != nil {
		err = fmt.Errorf("the figures shown are not stored, and wattmark report %s can recover only those from before the disk failed: %w", m.Dir(), writeErr)
	}
	return &run.Result, err
}

// Discard stops recording, and removes the folder, in place of Finish.
func (m *Meter) Discard() {
	m.sampler.stop()
	_ = m.journal.Close() // nothing of it is kept
	m.folder.Discard()
}
