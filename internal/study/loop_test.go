package study

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
)

// play gives the loop a run for each letter: c is complete, f fails, n fails before it has
// started, and x ends the study. It returns the seconds at which they were made.
func play(ctx context.Context, endings string, execution spec.Execution) (madeAt []float64, err error) {
	began := time.Now()
	l := loop{execution: execution, say: Options{}.say}
	err = l.run(ctx, func() (*step, error) {
		if len(madeAt) == len(endings) {
			return nil, nil
		}
		return &step{gap: gapOf(10, true), make: func(context.Context) (attempted, error) {
			ending := endings[len(madeAt)]
			madeAt = append(madeAt, time.Since(began).Seconds())
			switch ending {
			case 'c':
				return attempted{&result.Result{Status: journal.Complete}, true}, nil
			case 'x':
				return attempted{}, errors.New("the disk is full")
			}
			return attempted{&result.Result{Status: journal.Failed}, ending == 'f'}, nil
		}}, nil
	})
	return madeAt, err
}

func TestTheLoopRestsAndStops(t *testing.T) {
	for name, c := range map[string]struct {
		endings     string
		maxFailures int
		want        string
		cutShort    bool
	}{
		"it rests between runs":                {"ccc", 2, "[0 10 20]", false},
		"but not after one that never started": {"cnc", 2, "[0 10 10]", false},
		"a success resets the breaker":         {"ffcfc", 2, "[0 10 70 80 90]", false},
		"the breaker pauses, and then stops":   {"fffc", 2, "[0 10 70]", true},
		"fail fast":                            {"cfc", 1, "[0 10]", true},
		"no breaker":                           {"ffff", 0, "[0 10 20 30]", false},
		"a run's own error stops it":           {"cxc", 0, "[0 10]", true},
	} {
		synctest.Test(t, func(t *testing.T) {
			madeAt, err := play(t.Context(), c.endings, spec.Execution{MaxFailures: c.maxFailures, CooldownSeconds: 60})
			if got := fmt.Sprint(madeAt); got != c.want {
				t.Errorf("%s: the runs were at %s, want %s", name, got, c.want)
			}
			if (err != nil) != c.cutShort {
				t.Errorf("%s: got the error %v", name, err)
			}
		})
	}
}

func TestTheTimeLimitEndsARest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeoutCause(t.Context(), 15*time.Second, ErrTimeUp)
		defer cancel()
		madeAt, err := play(ctx, "ccc", spec.Execution{})
		if len(madeAt) != 2 {
			t.Errorf("the runs were at %v", madeAt)
		}
		if !errors.Is(err, ErrTimeUp) {
			t.Errorf("got %v", err)
		}
	})
}
