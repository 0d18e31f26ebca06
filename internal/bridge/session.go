package bridge

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/wattmark/wattmark"
)

// A session is what the calls share.
type session struct {
	settings atomic.Pointer[settings]

	opening sync.Mutex
	meter   *wattmark.Meter
}

type settings struct {
	options   wattmark.Options
	estimator *wattmark.Estimator
}

func (s *session) answer(ctx context.Context, c *call) (object, error) {
	configured := s.settings.Load() != nil
	if configured == (c.Op == "configure") {
		return nil, errors.New("configure must be the first call, and be made once")
	}
	switch c.Op {
	case "configure":
		return object{}, s.configure(c)
	case "hardware":
		return s.hardware(ctx)
	case "total":
		return s.total(ctx)
	case "window":
		return s.window(ctx, c)
	case "idle":
		return s.idle(ctx, c)
	case "record":
		return s.record(ctx, c)
	case "estimate":
		return s.estimate(ctx, c)
	}
	return nil, fmt.Errorf("there is no call %.40q; install the package and the binary of one release", c.Op)
}

// configure is a call and not flags, since a metrics URL may hold a secret.
func (s *session) configure(c *call) error {
	args, err := decode[struct {
		Sensors     []string `json:"sensors"`
		GPUs        []string `json:"gpus"`
		MetricsURLs []string `json:"metrics_urls"`
		CPUWatts    float64  `json:"cpu_watts"`
		Profiles    string   `json:"profile_path"`
	}](c.Args)
	if err != nil {
		return err
	}
	options := wattmark.Options(args)
	estimator, err := wattmark.NewEstimator(options)
	if err != nil {
		return err
	}
	s.settings.Store(&settings{options, estimator})
	return nil
}

// openMeter opens the sensors when they are first needed, so that estimates can do without.
func (s *session) openMeter(ctx context.Context) (_ *wattmark.Meter, err error) {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.meter == nil {
		s.meter, err = wattmark.Open(ctx, s.settings.Load().options)
	}
	return s.meter, err
}

// close comes after the last call has ended.
func (s *session) close() {
	if s.meter != nil {
		_ = s.meter.Close() // it cannot fail
	}
}
