package study

import (
	"context"
	"fmt"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/view/report"
)

// This file is the one loop over runs. A planned study, a search and a repeated command differ
// only in the steps that they give it.

// A step is a run that is to be made next.
type step struct {
	// gap is the rest before it, if the run before it reached the cards.
	gap gap
	// cool returns once the cards are steady, or its context ends. Only a gap that may end early needs it.
	cool func(context.Context)
	// announcement is said once the rest is over.
	announcement string
	// make makes the run. An error means that no other may be made.
	make func(context.Context) (attempted, error)
}

// attempted is how a run ended. Unless it started, it left the cards as they were.
type attempted struct {
	*result.Result
	started bool
}

// A loop makes runs one at a time, with rests between them, and stops if they keep failing.
type loop struct {
	// Of execution, it reads only the circuit breaker's settings.
	execution spec.Execution
	say       func(format string, args ...any)

	failuresInARow int
	warm           bool
}

// run makes the steps that next gives, until that gives nil. An error says what cut it short.
func (l *loop) run(ctx context.Context, next func() (*step, error)) error {
	for {
		s, err := next()
		if err != nil || s == nil {
			return err
		}
		if err := l.rest(ctx, s); err != nil {
			return err
		}
		l.say("%s", s.announcement)
		last, err := s.make(ctx)
		if err != nil {
			return err
		}
		if err := l.note(last); err != nil {
			return err
		}
	}
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }

// rest waits out the gap before a run, or the circuit breaker's pause.
func (l *loop) rest(ctx context.Context, s *step) error {
	var rest gap
	if l.warm {
		rest = s.gap
	}
	limit := l.execution.MaxFailures
	if limit > 0 && l.failuresInARow == limit {
		rest = rest.orLonger(gapOf(l.execution.CooldownSeconds, true))
		l.say("%d runs in a row have failed, so the study stops if the next does", l.failuresInARow)
	}
	began := time.Now()
	if rest.least < rest.most {
		l.say("Resting until the cards are steady, for at most %s", report.Span(rest.most))
		cooling, stop := context.WithTimeout(ctx, seconds(rest.most))
		s.cool(cooling)
		stop()
	} else if rest.most >= 1 {
		l.say("Resting for %s", report.Span(rest.most))
	}
	_ = meter.Sleep(ctx, seconds(rest.least)-time.Since(began)) // the cause says more
	return context.Cause(ctx)
}

// note takes in how a run ended. An error is the circuit breaker's.
func (l *loop) note(last attempted) error {
	l.warm = last.started
	if last.Status == journal.Complete {
		l.failuresInARow = 0
		return nil
	}
	l.failuresInARow++
	limit := l.execution.MaxFailures
	if limit == 1 || limit > 0 && l.failuresInARow > limit {
		return fmt.Errorf("the circuit breaker has stopped the study, with failures in a row at %d; the last: %s", l.failuresInARow, last.Error)
	}
	return nil
}
