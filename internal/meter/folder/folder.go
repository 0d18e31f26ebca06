// Package folder is the sink that stores a journal in a result folder, and makes the result from
// it: when the run ends, or when a folder that a killed run left is next opened.
package folder

import (
	"fmt"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/journalfile"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/secret"
)

// Options says where a folder is made.
type Options struct {
	Parent string // the folder in which the result's own is made
	Label  string // for that folder's name
	Config any    // stored as config.json; it must hold no secret
	// OnError, if set, is called, once and from any goroutine, if records have to be dropped.
	OnError func(error)
}

// A Sink writes one result folder. Once it has begun, it must be finished or discarded.
type Sink struct {
	options Options
	folder  *store.Folder
	journal *journalfile.Writer
	// exitStatus outlasts a journal that has stopped taking records.
	exitStatus *int
}

// NewSink makes nothing until it begins.
func NewSink(o Options) *Sink { return &Sink{options: o} }

// Begin makes the folder, and has the opening on disk when it returns.
func (s *Sink) Begin(opening []journal.Record) (err error) {
	o := s.options
	s.folder, err = store.Create(o.Parent, secret.Text(o.Label), time.Now(), o.Config)
	if err != nil {
		return err
	}
	s.journal, err = journalfile.Create(store.JournalDir(s.folder.Dir), opening, o.OnError)
	if err != nil {
		s.folder.Discard()
	}
	return err
}

// Append queues a record for the disk.
func (s *Sink) Append(r journal.Record) {
	if r.End != nil {
		s.exitStatus = r.End.ExitStatus
	}
	s.journal.Append(r)
}

// Dir is the result folder.
func (s *Sink) Dir() string { return s.folder.Dir }

// Flush waits for the disk. A caller that can outrun it must do so now and then.
func (s *Sink) Flush() error { return s.journal.Flush() }

// Dropping reports whether the journal has waited so long for its disk that it takes no more.
func (s *Sink) Dropping() bool { return s.journal.Err() != nil }

// Finish computes and stores the result, once the journal has its end. It computes from the
// journal, as the recovery of a killed run does. If the result could be computed but not stored,
// it returns both the result and the error.
func (s *Sink) Finish() (*result.Result, error) {
	defer s.folder.Release()
	writeErr := s.journal.Close()
	run, err := s.compute()
	if err != nil && writeErr != nil {
		return nil, writeErr
	}
	if err != nil {
		return nil, fmt.Errorf("there is no result, as the run's journal cannot be read back (%w); leave its folder in place while it runs", err)
	}
	err = s.folder.Finish(run)
	if err != nil && writeErr != nil {
		err = fmt.Errorf("the figures shown are not stored, and wattmark report %s can recover only those from before the disk failed: %w", s.Dir(), writeErr)
	}
	return &run.Result, err
}

func (s *Sink) compute() (*result.Run, error) {
	log, err := s.journal.Read()
	if err != nil {
		return nil, err
	}
	if dropped := s.journal.Err(); dropped != nil {
		log.End = &journal.End{Status: journal.Failed, Error: dropped.Error(), ExitStatus: s.exitStatus}
	}
	return tally.Compute(log, s.Dir())
}

// Discard removes the folder.
func (s *Sink) Discard() {
	_ = s.journal.Close() // nothing of it is kept
	s.folder.Discard()
}
