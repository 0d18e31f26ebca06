package proxy

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
)

// probeEvery is the least time between two probes, and how long one may take.
const probeEvery = 2 * time.Second

// A probe finds out whether the upstream takes connections. It tries only while someone reads the
// live figures, so that a server is not sent empty connections for weeks.
type probe chan struct{}

func newProbe() probe { return make(probe, 1) }

// wake never waits.
func (p probe) wake() {
	select {
	case p <- struct{}{}:
	default:
	}
}

type dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// run tells of each outcome: why the upstream cannot be reached, or "".
func (p probe) run(ctx context.Context, upstream *url.URL, dial dialer, tell func(failure string)) {
	address := net.JoinHostPort(upstream.Hostname(), cmp.Or(upstream.Port(), upstream.Scheme))
	for {
		select {
		case <-ctx.Done():
			return
		case <-p:
		}
		trying, cancel := context.WithTimeout(ctx, probeEvery)
		connection, err := dial(trying, "tcp", address)
		cancel()
		if err == nil {
			connection.Close()
			tell("")
		} else {
			tell("no connection to " + upstream.Host + " can be made")
			p.wake() // until it is back
		}
		if meter.Sleep(ctx, probeEvery) != nil {
			return
		}
	}
}
