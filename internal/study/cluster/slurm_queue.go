package cluster

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// This file reads squeue. Not every cluster keeps accounts, so once squeue has dropped a
// job, minutes after its end, its log is all that there is.

type place struct{ batch, position int }

// An element is a line of squeue.
type element struct{ array, state, node, reason string }

type queue map[place]element

func readQueue(ctx context.Context, l *ledger) (queue, error) {
	q := queue{}
	batches := map[string]*batch{}
	for _, b := range l.Batches {
		batches[l.name(b)] = b
	}
	if len(batches) == 0 {
		return q, nil
	}
	out, err := slurmCommand("squeue", "--noheader", "--array", "--all", "--states=all", "--format=%j|%K|%F|%T|%N|%r",
		"--name="+strings.Join(slices.Collect(maps.Keys(batches)), ",")).output(ctx)
	if err != nil {
		return nil, unanswered(err)
	}
	for line := range strings.Lines(string(out)) {
		f := strings.SplitN(strings.TrimSpace(line), "|", 6)
		if b := batches[f[0]]; b != nil && len(f) == 6 {
			if position, err := strconv.Atoi(f[1]); err == nil && position >= 0 && position < len(b.Tasks) {
				q[place{b.Number, position}] = element{array: f[2], state: f[3], node: f[4], reason: f[5]}
			}
		}
	}
	return q, nil
}

// unfinished is the ids of the arrays that have work left, oldest first.
func (q queue) unfinished() (ids []string) {
	byBatch := map[int]string{}
	for at, e := range q {
		if e.phase() != Ended {
			byBatch[at.batch] = e.array
		}
	}
	for _, number := range slices.Sorted(maps.Keys(byBatch)) {
		ids = append(ids, byBatch[number])
	}
	return ids
}

// ending puts a final state into words.
func (e element) ending() (why string, final bool) {
	why, final = map[string]string{
		"COMPLETED": "", "CANCELLED": cancelled, "FAILED": "it failed on " + e.node, "TIMEOUT": "time limit",
		"DEADLINE": "its deadline passed", "OUT_OF_MEMORY": "out of memory", "PREEMPTED": "pre-empted, in a partition that does not requeue",
		"NODE_FAIL": "its node " + e.node + " failed", "BOOT_FAIL": "its node did not boot",
	}[e.state]
	return why, final
}

// phase takes a state that it does not know for Running, so that no run is started twice.
func (e element) phase() Phase {
	if e.state == "PENDING" || strings.HasPrefix(e.state, "REQUEUE") || e.state == "RESV_DEL_HOLD" || e.state == "SPECIAL_EXIT" {
		return Queued
	}
	if _, final := e.ending(); final {
		return Ended
	}
	return Running
}

func (s *slurm) states(l *ledger, q queue) map[int]State {
	return l.states(func(b *batch, position int) State {
		e, listed := q[place{b.Number, position}]
		if !listed {
			return State{Detail: s.logTail(b, position)}
		}
		state := State{Phase: e.phase()}
		switch {
		case state.Phase == Queued && e.reason != "None":
			state.Detail = e.reason
		case state.Phase == Running && e.state == "RUNNING":
			state.Detail = e.node
		case state.Phase == Running:
			state.Detail = because(strings.ToLower(e.state), e.node)
		case state.Phase == Ended:
			state.Detail, _ = e.ending()
			if e.state == "FAILED" {
				said := s.logTail(b, position)
				if said == "" {
					said = "it left no log; see that the nodes can write to " + s.dir
				}
				state.Detail = because(state.Detail, said)
			}
		}
		return state
	})
}

func (s *slurm) logTail(b *batch, position int) string {
	const size = 1 << 10
	path := filepath.Join(s.folder(b), fmt.Sprint(position, ".log"))
	if said := s.lastWords[path]; said != "" {
		return said
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	end, _ := file.Seek(0, io.SeekEnd)
	text, _ := io.ReadAll(io.NewSectionReader(file, max(0, end-size), size)) // whatever was read will do
	s.lastWords[path] = because("", string(text))
	return s.lastWords[path]
}
