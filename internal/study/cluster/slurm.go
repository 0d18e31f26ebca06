package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/spec"
)

// slurm runs a study as job arrays, on nodes that share this machine's files.
type slurm struct {
	spec.Slurm
	dir, self string
	// lastWords keeps the ends of logs that can no longer change, by path, so that following
	// a large study does not read them all from a shared disk each time.
	lastWords map[string]string
}

// usualArraySize is Slurm's default for MaxArraySize.
const usualArraySize = 1001

// inTheWay matches the variables that would hide jobs from us or make a client wait, and
// those that would hand this machine's choice of cards to a node.
var inTheWay = regexp.MustCompile(`^(SQUEUE_\w+|SCANCEL_\w+|SBATCH_(CLUSTERS|WAIT|ERROR|NO_REQUEUE)|(CUDA|ROCR|HIP)_VISIBLE_DEVICES)=`)

func slurmCommand(args ...string) command {
	// Slurm otherwise cuts a long list of pending elements short.
	return command{args: args, env: append(slices.DeleteFunc(os.Environ(), inTheWay.MatchString), "SLURM_BITSTR_LEN=0")}
}

func (s *slurm) Check(ctx context.Context) error {
	for _, program := range []string{"sbatch", "squeue", "scancel", "scontrol"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%s is not on PATH; run this on a login node of the cluster, after module load slurm if it needs that", program)
		}
	}
	if err := s.checkFolder(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, checkTime, errSilent)
	defer cancel()
	if _, err := arraySize(ctx); err != nil {
		return err
	}
	options := s.requests(s.arrays([]Task{{GPUs: 1, Time: 1}}, 1)[0])
	if _, err := slurmCommand(slices.Concat([]string{"sbatch", "--test-only"}, options, []string{"--wrap=true"})...).output(ctx); err != nil {
		return refused(err)
	}
	return nil
}

func refused(err error) error {
	return fmt.Errorf("the job was not accepted by Slurm (%w); hold cluster.slurm against sinfo -o '%%P %%G %%l' and your account's limits, and set gpus: 0 if no GPUs are listed", err)
}

func unanswered(err error) error {
	return fmt.Errorf("there is no answer from Slurm (%w); try again once scontrol ping finds its controller", err)
}

var arrayLimits = regexp.MustCompile(`(?im)(?:^MaxArraySize\s*=\s*|\bmax_array_tasks=)(\d+)`)

// arraySize is the most elements that an array may have.
func arraySize(ctx context.Context) (int, error) {
	out, err := slurmCommand("scontrol", "show", "config").output(ctx)
	if err != nil {
		return 0, unanswered(err)
	}
	most := usualArraySize
	for i, m := range arrayLimits.FindAllSubmatch(out, -1) {
		if n, _ := strconv.Atoi(string(m[1])); i == 0 || n < most {
			most = n
		}
	}
	if most == 0 {
		return 0, errors.New("this cluster takes no job arrays; ask for a MaxArraySize above 0, or run the study inside one job without cluster")
	}
	return most, nil
}

func (s *slurm) Preview(tasks []Task) (string, error) {
	l, err := readLedger(s.dir)
	if err != nil {
		return "", err
	}
	if err := s.checkFolder(); err != nil {
		return "", err
	}
	if err := checkFolders(tasks); err != nil {
		return "", err
	}
	if len(tasks) == 0 {
		return "", errNoTasks
	}
	a := s.arrays(tasks, usualArraySize)[0]
	b := l.next(a.tasks)
	return s.script(b, s.options(l, b, a)), nil
}

var jobID = regexp.MustCompile(`(?m)^\d+\b`)

func (s *slurm) Submit(ctx context.Context, tasks []Task) error {
	if err := s.checkFolder(); err != nil {
		return err
	}
	if err := checkFolders(tasks); err != nil {
		return err
	}
	most, err := arraySize(ctx)
	if err != nil {
		return err
	}
	return editLedger(ctx, s.dir, func(l *ledger) error {
		q, err := readQueue(ctx, l)
		if err != nil {
			return err
		}
		before := q.unfinished()
		for _, a := range s.arrays(idle(tasks, s.states(l, q)), most) {
			err := l.submit(a.tasks, func(b *batch) error {
				options := s.options(l, b, a)
				if s.MaxParallel > 0 && len(before) > 0 { // Slurm counts each array's elements apart
					options = append(options, "--dependency=afterany:"+strings.Join(before, ":"))
				}
				if err := s.write(b, a, s.script(b, options)); err != nil {
					return err
				}
				// The options are given again, as SBATCH_ variables override those in a script.
				out, err := slurmCommand(slices.Concat([]string{"sbatch", "--parsable"}, options, []string{filepath.Join(s.folder(b), scriptFile)})...).output(ctx)
				if err != nil {
					return refused(err)
				}
				ids := jobID.FindAllString(string(out), -1) // a site's wrapper may print before it
				before = ids[max(0, len(ids)-1):]
				return nil
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *slurm) Status(ctx context.Context) (map[int]State, error) {
	l, err := readLedger(s.dir)
	if err != nil {
		return nil, err
	}
	q, err := readQueue(ctx, l)
	if err != nil {
		return nil, err
	}
	return s.states(l, q), nil
}

// Collect has nothing to do, as the nodes write into the study's folder.
func (s *slurm) Collect(context.Context, []Task) error { return nil }

func (s *slurm) Cancel(ctx context.Context) error {
	return editLedger(ctx, s.dir, func(l *ledger) error {
		q, err := readQueue(ctx, l)
		if err != nil || len(q.unfinished()) == 0 {
			return err
		}
		// The newest first, or an array would start as the one that it waits for ends.
		ids := q.unfinished()
		slices.Reverse(ids)
		if _, err := slurmCommand(append([]string{"scancel"}, ids...)...).output(ctx); err != nil {
			return fmt.Errorf("the jobs were not cancelled (%w); as their owner, run scancel %s", err, strings.Join(ids, " "))
		}
		for at, e := range q {
			if b := l.Batches[at.batch-1]; e.phase() != Ended {
				b.stop(b.Tasks[at.position], cancelled)
			}
		}
		return l.save()
	})
}
