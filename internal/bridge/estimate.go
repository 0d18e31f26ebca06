package bridge

import (
	"context"
	"fmt"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/job/record"
)

// A check is a profile's estimator, and the same once it was held against the devices here.
// To find those takes far longer than to estimate.
type check struct{ of, passed *estimate.Estimator }

func (s *session) estimate(ctx context.Context, c *call) (any, error) {
	args, err := decode[struct {
		Name string        `json:"name"`
		Size estimate.Size `json:"size"`
		// Hardware, if it is given, stands in for the devices here.
		Hardware *string `json:"vendor"`
	}](c.Args)
	if err != nil {
		return nil, err
	}
	e, err := s.profiles().Estimator(args.Name)
	if err != nil {
		return nil, err
	}
	hardware := e.Setup().Hardware()
	switch {
	case args.Hardware == nil:
		e, err = s.checked(ctx, args.Name, e)
	case *args.Hardware == hardware:
		e, err = e.For(estimate.Use{})
	default:
		err = fmt.Errorf("profile %q was recorded on %w (hardware: %q, not %.200q)", args.Name, estimate.ErrSetup, hardware, *args.Hardware)
	}
	if err != nil {
		return nil, err
	}
	answer, err := e.Task(args.Size)
	if err != nil {
		return nil, err
	}
	out := struct {
		*estimate.Answer
		Hardware string `json:"hardware"`
		// MarginJ is the interval's longer side, so that the value plus and minus it covers both.
		MarginJ *float64 `json:"margin_j"`
	}{Answer: answer, Hardware: hardware}
	if j := answer.EnergyJ.Estimate; j != nil {
		out.MarginJ = new(max(j.High-j.Value, j.Value-j.Low))
	}
	return out, nil
}

func (s *session) checked(ctx context.Context, name string, e *estimate.Estimator) (*estimate.Estimator, error) {
	found, _ := s.checks.Load(name)
	if earlier, ok := found.(check); ok && earlier.of == e {
		return earlier.passed, nil
	}
	devices, err := record.DevicesHere(ctx, s.settings.Load().choice, e.Setup())
	if err != nil {
		return nil, err
	}
	passed, err := e.For(estimate.Use{Devices: devices})
	if err == nil && ctx.Err() == nil { // a search that was cut short may have missed a device
		s.checks.Store(name, check{e, passed})
	}
	return passed, err
}
