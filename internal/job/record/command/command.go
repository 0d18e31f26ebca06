// Package command fills a profile from a program that prints the size of its work.
package command

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/job/record"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/notice"
)

// Task runs a program, the last line of whose output is its magnitude.
func Task(args []string, streams runner.Streams) record.Task {
	return func(ctx context.Context, run int) (estimate.Size, error) {
		var last lastLine
		exit, err := runner.Attend(args, runner.Streams{In: streams.In, Out: io.MultiWriter(&last, unfailing{streams.Out}), Err: streams.Err})
		if err != nil {
			return estimate.Size{}, err
		}
		if exit.Status != 0 {
			// A Ctrl-C may end the command before it reaches this process, and is no failure.
			if err := meter.Sleep(ctx, 100*time.Millisecond); err != nil {
				return estimate.Size{}, err
			}
			return estimate.Size{}, fmt.Errorf("run %d: the command exited with status %d, so nothing was recorded; to skip a run, have it print 0", run+1, exit.Status)
		}
		magnitude, err := strconv.ParseFloat(last.String(), 64)
		if err != nil {
			return estimate.Size{}, fmt.Errorf("run %d: the last line that the command printed is %s, so nothing was recorded; have it end with its magnitude alone, such as 120 or 1.5", run+1, notice.Quote(last.String()))
		}
		return estimate.Size{Magnitude: magnitude}, nil
	}
}

// unfailing keeps a reader who has had enough from hiding the last line.
type unfailing struct{ io.Writer }

func (u unfailing) Write(p []byte) (int, error) {
	_, _ = u.Writer.Write(p)
	return len(p), nil
}

// A lastLine keeps the start of the last line that is not blank.
type lastLine struct{ ended, current []byte }

func (l *lastLine) Write(p []byte) (int, error) {
	const longest = 1024
	for _, b := range p {
		switch {
		case b == '\n' || b == '\r':
			if len(bytes.TrimSpace(l.current)) > 0 {
				l.ended = append(l.ended[:0], l.current...)
			}
			l.current = l.current[:0]
		case len(l.current) < longest:
			l.current = append(l.current, b)
		}
	}
	return len(p), nil
}

func (l *lastLine) String() string {
	_, _ = l.Write([]byte("\n")) // it cannot fail
	return strings.TrimSpace(string(l.ended))
}
