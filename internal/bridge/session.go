package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/meter"
)

// A session is what the calls share.
type session struct {
	lookupEnv func(string) (string, bool)
	settings  atomic.Pointer[settings]

	opening sync.Mutex
	live    *meter.Recorder
	sum     *meter.Total
	// recording lets a recording that was cancelled end before the next begins.
	recording sync.Mutex
	checks    sync.Map // of check, by the profile's name
}

type settings struct {
	choice   meter.Choice
	profiles *estimate.Reader
}

func (s *session) answer(ctx context.Context, c *call) (any, error) {
	if (c.Op == "configure") != (s.settings.Load() == nil) {
		return nil, errors.New("configure must be the first call, and be made once")
	}
	switch c.Op {
	case "configure":
		return struct{}{}, s.configure(c)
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
		Profiles    string   `json:"profile_path"`
		Sensors     []string `json:"sensors"`
		GPUs        []string `json:"gpus"`
		MetricsURLs []string `json:"metrics_urls"`
		CPUWatts    float64  `json:"cpu_watts"`
	}](c.Args)
	if err != nil {
		return err
	}
	m, err := meter.Measurement{
		Sensors: args.Sensors, GPUs: args.GPUs, MetricsURLs: args.MetricsURLs, CPUWatts: args.CPUWatts, Visible: meter.Visibility(s.lookupEnv),
	}.Resolve(func(name string) string {
		value, _ := s.lookupEnv(name)
		return value
	})
	choice := meter.Choice{Measurement: m}
	if err = cmp.Or(err, m.Check(), choice.Check()); err == nil {
		s.settings.Store(&settings{choice, estimate.NewReader(cmp.Or(args.Profiles, estimate.DefaultFile))})
	}
	return err
}

func (s *session) profiles() *estimate.Reader { return s.settings.Load().profiles }

// meter opens the sensors when they are first needed, so that estimates can do without.
func (s *session) meter(ctx context.Context) (_ *meter.Recorder, err error) {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.live == nil {
		s.live, err = meter.Open(ctx, s.settings.Load().choice)
		if err == nil {
			s.sum = s.live.StartTotal()
		}
	}
	return s.live, err
}

// close comes after the last call has ended.
func (s *session) close() {
	if s.live != nil {
		s.live.Stop()
	}
}
