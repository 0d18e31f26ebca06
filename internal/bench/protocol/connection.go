package protocol

import (
	"bufio"
	"context"
	"net"
	"net/http"
)

// A wideningConn gets a wide buffer once data has come faster than it was read. net/http's own
// is of one size for all: a wide one is too much for thousands of slow streams, and a narrow one
// takes a system call for each 4 kB of a fast one.
type wideningConn struct {
	net.Conn
	wide *bufio.Reader
}

func (c *wideningConn) Read(p []byte) (int, error) {
	if c.wide != nil {
		return c.wide.Read(p)
	}
	n, err := c.Conn.Read(p)
	if n >= narrowBytes {
		c.wide = bufio.NewReaderSize(c.Conn, wideBytes)
	}
	return n, err
}

// widenBusyConnections has the transport make each connection a wideningConn.
func widenBusyConnections(transport *http.Transport) {
	dial := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &wideningConn{Conn: conn}, nil
	}
}
