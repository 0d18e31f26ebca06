package runner

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
)

// ReservePort returns a port on loopback that is free, and that neither the system nor
// another run will take before release is called. An engine may load for minutes before
// it listens, and whatever listened there meanwhile would be measured in its place.
func ReservePort(ctx context.Context) (port int, release func(), err error) {
	// Below those that a system hands out by itself, and torch's own 29500.
	const first, count, tries = 20000, 9000, 100
	var network net.ListenConfig
	for range tries {
		port = first + rand.IntN(count)
		address := fmt.Sprint("127.0.0.1:", port)
		// The same number in UDP is the claim: all users see it, and it goes with the process.
		var claim net.PacketConn
		claim, err = network.ListenPacket(ctx, "udp", address)
		if err != nil {
			continue
		}
		var trial net.Listener
		trial, err = network.Listen(ctx, "tcp", address)
		if err == nil {
			trial.Close()
			return port, func() { claim.Close() }, nil
		}
		claim.Close()
	}
	return 0, nil, fmt.Errorf("no port from %d to %d is free on 127.0.0.1 (%w); check that loopback is up", first, first+count-1, err)
}
