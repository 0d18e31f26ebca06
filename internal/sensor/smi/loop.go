package smi

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/process"
)

// A loop is an nvidia-smi that goes on printing rounds. Starting one for each poll
// would cost far more than the reading.
type loop struct {
	command []string
	fields  []string
	cards   int
	every   time.Duration

	process *process.Process
	rounds  chan round // holds the newest

	partial []byte // these two belong to Write
	current round
}

// lineBuffered starts the program through stdbuf, where that works. NVIDIA does not promise
// that a round is flushed to a pipe, and a reading is timed by when it arrives.
func lineBuffered(ctx context.Context, program string) []string {
	if runtime.GOOS == "linux" && exec.CommandContext(ctx, "stdbuf", "-oL", "true").Run() == nil {
		return []string{"stdbuf", "-oL", program}
	}
	return []string{program}
}

// Write takes the program's output.
func (l *loop) Write(p []byte) (int, error) {
	const longestLine = 4 << 10
	l.partial = append(l.partial, p...)
	for {
		line, rest, whole := bytes.Cut(l.partial, []byte("\n"))
		if !whole {
			l.partial = line[:min(len(line), longestLine)]
			return len(p), nil
		}
		l.partial = rest
		before := len(l.current)
		// A round ends with its last card, or if one has gone, when another repeats.
		if uuid := l.current.add(l.fields, string(line)); uuid != "" && (len(l.current) >= l.cards || len(l.current) == before) {
			select {
			case <-l.rounds:
			default:
			}
			l.rounds <- l.current
			l.current = round{}
		}
	}
}

// next waits for a round that has not been returned before. It starts the program
// if that is not running, so a poll after a failure tries again.
func (l *loop) next(ctx context.Context) (round, error) {
	if l.process == nil {
		l.rounds = make(chan round, 1)
		l.partial = nil
		l.current = round{}
		started, err := process.Start(slices.Concat(l.command, []string{query(l.fields), csv, "-lms", strconv.Itoa(int(l.every.Milliseconds()))}), l)
		if err != nil {
			return nil, fmt.Errorf("nvidia-smi cannot be started: %w", err)
		}
		l.process = started
	}
	const patience = 3 * time.Second
	select {
	case r := <-l.rounds:
		return r, nil
	case <-l.process.Exited():
		status := l.process.Failure()
		l.process = nil
		if len(l.rounds) > 0 {
			return <-l.rounds, nil
		}
		return nil, fmt.Errorf("nvidia-smi %w", status)
	case <-time.After(patience):
		return nil, notice.Errorf("nvidia-smi has stopped printing").Fix("check that it works by itself")
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *loop) stop() {
	if l.process != nil {
		l.process.Stop()
	}
}
