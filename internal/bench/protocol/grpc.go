package protocol

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// This file is as much of gRPC as a call with one request needs. net/http does the
// HTTP/2, and opens another connection whenever those that it has are full.

// frameHeader is the bytes before a message: a flag for compression, and its length.
const frameHeader = 5

func useGRPC(transport *http.Transport, scheme string) {
	transport.Protocols, transport.IdleConnTimeout = new(http.Protocols), 0 // HTTP/2 announces a close
	if scheme == "https" {
		transport.Protocols.SetHTTP2(true)
		return
	}
	transport.Protocols.SetUnencryptedHTTP2(true)
	transport.Proxy = nil // one for plain HTTP speaks HTTP/1
}

// A grpcCall is the server's side of a call.
type grpcCall struct {
	client *Client
	resp   *http.Response
	buffer []byte
}

func (c *Client) startCall(ctx context.Context, method string, message []byte) (*grpcCall, error) {
	frame := binary.BigEndian.AppendUint32(make([]byte, 1, frameHeader+len(message)), uint32(len(message)))
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.root.JoinPath(method).String(), bytes.NewReader(append(frame, message...)))
	if err != nil {
		return nil, c.explain(ctx, err)
	}
	req.Header.Set("User-Agent", "wattmark")
	for name, values := range c.target.Header {
		req.Header.Del(name)
		for _, v := range values {
			if strings.HasSuffix(strings.ToLower(name), "-bin") {
				v = base64.RawStdEncoding.EncodeToString([]byte(v))
			}
			req.Header.Add(name, v)
		}
	}
	host := req.Header.Get("Host")
	if host != "" {
		req.Host = host
	}
	req.Header.Set("Content-Type", "application/grpc")
	req.Header.Set("Te", "trailers")
	resp, err := c.http.Do(req) //nolint:bodyclose // close does
	if err != nil {
		failure := c.unanswered(ctx, err)
		if !Lasting(failure) && ctx.Err() == nil {
			failure = fmt.Errorf("%w; %s", failure, grpcFix)
		}
		return nil, failure
	}
	call := &grpcCall{client: c, resp: resp, buffer: make([]byte, frameHeader)}
	switch {
	case resp.StatusCode != http.StatusOK:
		err = c.refused(resp)
	case !strings.HasPrefix(resp.Header.Get("Content-Type"), "application/grpc"):
		err = &unfit{"the server's answer is not gRPC; " + grpcFix}
	default:
		return call, nil
	}
	call.close()
	return nil, err
}

const grpcFix = "kserve needs Triton's gRPC port, usually 8001, and the endpoint type generate its HTTP port"

func (g *grpcCall) close() { g.resp.Body.Close() }

// next returns a message, valid until the next call, or io.EOF if the call ended well.
func (g *grpcCall) next() ([]byte, error) {
	header := g.buffer[:frameHeader]
	_, err := io.ReadFull(g.resp.Body, header)
	if errors.Is(err, io.EOF) {
		return nil, g.status()
	} else if err != nil {
		return nil, fmt.Errorf("the stream broke off: %w", err)
	}
	length := binary.BigEndian.Uint32(header[1:])
	switch {
	case header[0] != 0:
		return nil, errors.New("the server compressed a message unasked; turn its compression off")
	case length > maxEventBytes:
		return nil, errEventTooLong
	}
	g.buffer = slices.Grow(g.buffer[:0], int(length))
	if _, err := io.ReadFull(g.resp.Body, g.buffer[:length]); err != nil {
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		return nil, fmt.Errorf("the stream broke off: %w", err)
	}
	return g.buffer[:length], nil
}

// status is the call's outcome, with the HTTP status that means the same.
func (g *grpcCall) status() error {
	fields := g.resp.Trailer
	if fields.Get("Grpc-Status") == "" {
		fields = g.resp.Header // a call that fails at once has no trailers
	}
	code := fields.Get("Grpc-Status")
	said := fields.Get("Grpc-Message")
	plain, err := url.PathUnescape(said)
	if err == nil {
		said = plain
	}
	status := http.StatusInternalServerError
	fix := "see its log"
	switch {
	case code == "0":
		return io.EOF
	case code == "":
		return errUnfinished
	case code == "5" || strings.Contains(said, unknownModel): // NOT_FOUND
		status = http.StatusNotFound
		fix = g.client.otherModel()
	case code == "7" || code == "16": // PERMISSION_DENIED, UNAUTHENTICATED
		status = http.StatusUnauthorized
		fix = "set WATTMARK_API_KEY, or give the metadata that it needs as headers"
	case code == "8": // RESOURCE_EXHAUSTED
		status = http.StatusTooManyRequests
		fix = "let it rest" + g.client.lowerLoad(", or ")
	case code == "12": // UNIMPLEMENTED
		status = http.StatusNotFound
		fix = grpcFix
	}
	clean := g.client.clean
	message := fmt.Sprintf("the server answered with gRPC status %s (%s); %s", clean(code), clean(said), fix)
	return &refusal{status: status, noModel: strings.Contains(said, unknownModel), message: message}
}

// explainCall is explain, but keeps a refusal, which is clean and may be Lasting.
func (c *Client) explainCall(ctx context.Context, err error) error {
	if statusOf(err) != 0 {
		return err
	}
	return c.explain(ctx, err)
}

// unary makes a call that generates nothing, and has one message for an answer.
func (c *Client) unary(ctx context.Context, method string, message []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout, fmt.Errorf("no answer within %s", answerTimeout))
	defer cancel()
	call, err := c.startCall(ctx, method, message)
	if err != nil {
		return nil, err
	}
	defer call.close()
	answer, err := call.next()
	if errors.Is(err, io.EOF) {
		err = errNoAnswer
	}
	if err != nil {
		return nil, c.explainCall(ctx, err)
	}
	return answer, nil
}
