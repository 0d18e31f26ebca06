package cluster

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/wattmark/wattmark/internal/bench/runner"
)

// This file turns tasks into job arrays. An array has a folder, which holds its script, a
// list of its runs' folders, and for each element N the files N.json and N.log.

const scriptFile, runsFile = "job.sh", "runs.txt"

// An array is tasks that ask for the same things.
type array struct {
	tasks []Task
	gpus  int
	limit time.Duration // 0 for the partition's
}

// arrays keeps the tasks' order among those that need as many GPUs. Each array gets the
// longest limit among its tasks, since splitting by time too would undo that order.
func (s *slurm) arrays(tasks []Task, most int) (all []*array) {
	open := map[int]*array{}
	for _, t := range tasks {
		gpus := t.gpus(s.Allocation)
		limit := t.limit(s.Allocation)
		a := open[gpus]
		if a == nil || len(a.tasks) == most {
			a = &array{gpus: gpus, limit: limit}
			open[gpus], all = a, append(all, a)
		}
		a.tasks = append(a.tasks, t)
		if limit == 0 || a.limit != 0 && limit > a.limit {
			a.limit = limit
		}
	}
	return all
}

func (s *slurm) folder(b *batch) string {
	return filepath.Join(s.dir, ownFolder, fmt.Sprint("array-", b.Number))
}

func (s *slurm) checkFolder() error {
	// A backslash turns off the %a in the name of a log, and cannot be escaped.
	if strings.ContainsFunc(s.dir, func(r rune) bool { return r == '\\' || unicode.IsControl(r) }) {
		return fmt.Errorf("the path %q has a backslash or a control character, so Slurm cannot write logs there; choose another with -o", s.dir)
	}
	return nil
}

// requests is the options that say what an array needs. The user's own come last, and so win.
func (s *slurm) requests(a *array) []string {
	options := []string{"--nodes=1", "--ntasks=1"}
	add := func(wanted bool, format string, values ...any) {
		if wanted {
			options = append(options, fmt.Sprintf(format, values...))
		}
	}
	add(s.Partition != "", "--partition=%s", s.Partition)
	add(s.Account != "", "--account=%s", s.Account)
	add(s.QOS != "", "--qos=%s", s.QOS)
	add(s.Constraint != "", "--constraint=%s", s.Constraint)
	add(a.gpus > 0, "--gres=%s:%d", strings.TrimSuffix("gpu:"+s.GPUType, ":"), a.gpus)
	add(s.CPUs > 0, "--cpus-per-task=%d", s.CPUs)
	add(s.Memory != "", "--mem=%s", s.Memory)
	add(a.limit > 0, "--time=%.0f", math.Ceil(a.limit.Minutes()))
	add(s.Exclusive, "--exclusive")
	return append(options, s.Options...)
}

func (s *slurm) options(l *ledger, b *batch, a *array) []string {
	elements := fmt.Sprint("0-", len(a.tasks)-1)
	if s.MaxParallel > 0 {
		elements += fmt.Sprint("%", s.MaxParallel)
	}
	log := filepath.Join(strings.ReplaceAll(s.folder(b), "%", "%%"), "%a.log")
	return slices.Concat([]string{"--job-name=" + l.name(b), "--array=" + elements, "--requeue", "--output=" + log, "--open-mode=append"}, s.requests(a))
}

// directive quotes as sbatch does, where a backslash escapes inside any quotes.
func directive(option string) string {
	if name, value, _ := strings.Cut(option, "="); runner.Quote(option) != option {
		option = name + `="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
	}
	return "#SBATCH " + option
}

func (s *slurm) script(b *batch, options []string) string {
	lines := []string{"#!/bin/bash"}
	for _, option := range options {
		lines = append(lines, directive(option))
	}
	lines = append(lines, "set -e", cmp.Or(s.Setup, "# no setup"),
		"array="+runner.Quote(s.folder(b)),
		`run=$(sed -n "$((SLURM_ARRAY_TASK_ID + 1))p" "$array/`+runsFile+`")`,
		// Slurm's signals go to this process, so the worker must become it.
		fmt.Sprintf(`exec %s node work --into %s/"$run" "$array/$SLURM_ARRAY_TASK_ID.json"`, runner.Quote(s.self), runner.Quote(s.dir)), "")
	return strings.Join(lines, "\n")
}

func (s *slurm) write(b *batch, a *array, script string) error {
	var runs strings.Builder
	files := map[string][]byte{scriptFile: []byte(script)}
	for position, t := range a.tasks {
		runs.WriteString(t.folder() + "\n")
		files[fmt.Sprint(position, ".json")] = t.Spec
	}
	files[runsFile] = []byte(runs.String())
	err := os.MkdirAll(s.folder(b), 0o755)
	for name, content := range files {
		if err == nil {
			err = os.WriteFile(filepath.Join(s.folder(b), name), content, 0o644)
		}
	}
	return cannotWrite(err)
}
