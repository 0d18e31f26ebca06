package launch

import (
	"context"
	"reflect"
)

// This file hands a loaded engine from one run to the next.

// Detach stops watching the engine for the run that has ended, and leaves it running.
func (s *Server) Detach() {
	s.stopWatching()
	s.watching.Wait()
}

// Serves reports whether the engine is still up, and is as the plan would start it.
func (s *Server) Serves(p *Plan) bool {
	select {
	case <-s.process.Exited():
		return false
	default:
	}
	given := s.invocation.spec
	return reflect.DeepEqual(given, p.spec(given.Port, given.WorkDir)) && !s.HasGone()
}

// Attach is Start for an engine that is already loaded, and Serves the plan.
func (s *Server) Attach(ctx context.Context, p *Plan, abort func(error)) {
	s.plan = p
	watching, stop := context.WithCancel(ctx)
	s.stopWatching = stop
	s.watching.Go(func() { s.watch(watching, abort) })
}
