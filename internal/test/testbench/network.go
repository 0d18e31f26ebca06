package testbench

import (
	"context"
	"net"
	"sync"
)

// Port is a listener with no socket, so that a server that streams can run on a virtual clock.
type Port struct {
	number  int
	waiting chan net.Conn
	closed  chan struct{}
	closing sync.Once
}

// NewPort returns a listener that says it is at that port of 127.0.0.1.
func NewPort(number int) *Port {
	return &Port{number: number, waiting: make(chan net.Conn), closed: make(chan struct{})}
}

// Dial connects to the port, whatever the address.
func (p *Port) Dial(ctx context.Context, _, _ string) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case p.waiting <- server:
		return client, nil
	case <-p.closed:
		return nil, &net.OpError{Op: "dial", Err: net.ErrClosed}
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Accept waits for a Dial.
func (p *Port) Accept() (net.Conn, error) {
	select {
	case conn := <-p.waiting:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

// Close refuses further connections.
func (p *Port) Close() error {
	p.closing.Do(func() { close(p.closed) })
	return nil
}

// Addr is on loopback.
func (p *Port) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: p.number} }
