package load

import "context"

// Schedule is an open loop that sends request n that many seconds after the first. The
// times must not fall.
type Schedule func(n int) (seconds float64)

// Run implements Pattern.
func (s Schedule) Run(ctx context.Context, count int, prepare Prepare) {
	openLoop(ctx, count, 0, prepare, s)
}
