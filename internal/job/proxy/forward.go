package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/service"
)

const idHeader = "X-Wattmark-Request-Id"

// A forwarder passes requests to the upstream, and tells the ledger of those to a model.
type forwarder struct {
	upstream *url.URL
	settings spec.Proxy
	ledger   *ledger
	log      func(string)
	// keepHost is set where both ends are on loopback.
	keepHost bool
	budget   budget
	// isPrompt reports whether a request's energy is known soon after its end.
	isPrompt func() bool

	reverse      httputil.ReverseProxy
	kept, unkept *http.Transport
	// noReuse is set for a server that drops connections which it offered to keep.
	noReuse, askUsage atomic.Bool
	// isOllama is set once a reply has shown that.
	isOllama atomic.Bool
}

func newForwarder(upstream *url.URL, o Options, s *service.Service, l *ledger, onLoopback bool) *forwarder {
	f := &forwarder{upstream: upstream, settings: o.Proxy, ledger: l, log: o.Log, keepHost: onLoopback && service.IsLocal(upstream.Host)}
	f.isPrompt = s.IsPrompt
	f.askUsage.Store(o.AskUsage)
	f.budget.size = budgetBytes
	f.budget.onFull = sync.OnceFunc(func() {
		o.Log(fmt.Sprintf("Large requests fill the %d MiB in which they are looked into. While they do, further large ones are metered with no model, and not asked for token counts", budgetBytes>>20))
	})
	f.kept = protocol.NewTransport()
	f.kept.Proxy = nil // it forwards to the upstream and nowhere else
	if o.Dial != nil {
		f.kept.DialContext = o.Dial
	}
	f.unkept = f.kept.Clone()
	f.unkept.DisableKeepAlives = true
	f.reverse = httputil.ReverseProxy{
		Rewrite: f.rewrite, Transport: f, FlushInterval: -1, BufferPool: &buffers{},
		ErrorLog: log.New(io.Discard, "", 0), // its lines hold URLs, which may hold keys
	}
	return f
}

func (f *forwarder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect || f.upstream.Path != "" && slices.Contains(strings.Split(r.URL.Path, "/"), "..") {
		service.Refuse(w, http.StatusBadRequest, "wattmark forwards only to its upstream")
		return
	}
	route, metered := protocol.RouteOf(r.URL.Path)
	if !metered || r.Method != http.MethodPost {
		if r.Method == http.MethodPost || r.Header.Get("Upgrade") != "" { // it may be work that is not known as such
			defer f.ledger.disturb()()
		}
		f.pass(w, r, "")
		return
	}
	held := &reservation{budget: &f.budget}
	defer held.release()
	a, err := readAsk(r, held, route, f.askUsage.Load())
	if err != nil {
		service.Refuse(w, http.StatusBadRequest, "the request's body broke off")
		return
	}
	t := &trip{ask: a, held: held, route: route, call: f.ledger.begin(a, tenantOf(f.settings, r.Header, a))}
	r.Header.Del("Expect") // reading the body has answered it
	t.carries = f.settings.ReplyEnergy
	wish := r.Header.Get(energyHeader)
	if wish != "" {
		t.carries, _ = strconv.ParseBool(wish)
	}
	if t.carries {
		r.Header.Del("Accept-Encoding") // nothing can be put into a compressed reply
	}
	defer f.end(r.Context(), t) // a broken stream ends in a panic
	f.pass(w, r.WithContext(context.WithValue(r.Context(), tripKey{}, t)), f.ledger.id(t.call))
}

// end tells the ledger, once, that the upstream's work is over.
func (f *forwarder) end(ctx context.Context, t *trip) {
	if t.ended {
		return
	}
	t.ended = true
	reply := t.outcome(ctx)
	if reply.ModelLoad != nil || t.reply != nil && t.reply.fromOllama {
		f.isOllama.Store(true)
	}
	f.ledger.end(t.call, reply)
}

// awaitEnergy ends a trip, and gives what its reply is to carry. It does not wait for a sensor that is slow or down.
func (f *forwarder) awaitEnergy(ctx context.Context, t *trip) []byte {
	const longest = 5 * time.Second
	t.reply.err = io.EOF // whatever follows is not waited for
	f.end(ctx, t)
	if f.isPrompt() {
		t.call.await(ctx, longest)
	}
	return carriedOf(f.ledger.receipt(t.call))
}

// pass sets the headers only for the final reply, as a 1xx before it takes along all that are set.
func (f *forwarder) pass(w http.ResponseWriter, r *http.Request, id string) {
	reverse := f.reverse
	reverse.ModifyResponse = func(resp *http.Response) error {
		// net/http would add what the upstream left out.
		w.Header()["Date"] = nil
		w.Header()["Content-Type"] = nil
		if id != "" {
			resp.Header.Set(idHeader, id)
		}
		return nil
	}
	reverse.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, err error) {
		if id != "" {
			w.Header().Set(idHeader, id)
		}
		unanswered(w, err)
	}
	reverse.ServeHTTP(w, r)
}

func (f *forwarder) rewrite(r *httputil.ProxyRequest) {
	target := *f.upstream
	if strings.HasPrefix(r.In.URL.Path+"/", "/v1/") { // people give the base URL that their client had
		target.Path = strings.TrimSuffix(target.Path, "/v1")
		target.RawPath = ""
	}
	r.SetURL(&target)
	r.Out.URL.RawQuery = r.In.URL.RawQuery
	for _, header := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, sent := r.In.Header[header]; sent {
			r.Out.Header[header] = values
		}
	}
	// Ollama refuses a foreign name, which keeps web pages from it, and must still be able to.
	if f.keepHost && !service.IsLocal(r.In.Host) {
		r.Out.Host = r.In.Host
	}
	if len(r.In.Trailer) > 0 && r.Out.Body != nil {
		r.Out.Body = trailed{r.Out.Body, r.In.Trailer, r.Out.Trailer}
	}
}

// A trailed body hands on its trailers, whose values come only at its end.
type trailed struct {
	io.ReadCloser
	from, to http.Header
}

func (t trailed) Read(p []byte) (int, error) {
	n, err := t.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) {
		maps.Copy(t.to, t.from)
	}
	return n, err
}

// RoundTrip sends a request on, and sets an observer on the reply.
func (f *forwarder) RoundTrip(r *http.Request) (*http.Response, error) {
	t, metered := r.Context().Value(tripKey{}).(*trip)
	if !metered {
		return f.send(r, "")
	}
	asked := t.withUsage != ""
	resp, err := f.sendAsk(r, t, asked)
	if asked && err == nil && (resp.StatusCode == http.StatusBadRequest || resp.StatusCode == http.StatusUnprocessableEntity) {
		// Nothing was generated, and what was added may be the cause.
		resp.Body.Close()
		asked = false
		resp, err = f.sendAsk(r, t, false)
		if err == nil && resp.StatusCode == http.StatusOK && f.askUsage.Swap(false) {
			f.log("The upstream refuses stream_options, so it is no longer asked for token counts. Streams that have none are counted by their events")
		}
	}
	t.body = ""
	t.withUsage = ""
	t.held.release()
	switch {
	case err != nil:
		t.err = errUnanswered
	case resp.StatusCode != http.StatusOK:
		t.err = refused(resp.StatusCode)
	default:
		t.reply = &replyBody{ReadCloser: resp.Body, observer: t.route.Observe(resp.Header, t.streaming), onFirstToken: func(at time.Time) { f.ledger.firstToken(t.call, at) }}
		if asked && resp.Header.Get("Content-Encoding") == "" && strings.HasPrefix(strings.ToLower(resp.Header.Get("Content-Type")), "text/event-stream") {
			t.reply.stripper = &stripper{drops: onlyUsage}
			resp.ContentLength = -1
			resp.Header.Del("Content-Length")
		}
		resp.Body = t.reply
		if t.carries {
			carry(resp, func() []byte { return f.awaitEnergy(r.Context(), t) })
		}
	}
	return resp, err
}

func (f *forwarder) sendAsk(r *http.Request, t *trip, withUsage bool) (*http.Response, error) {
	if !withUsage {
		return f.send(r, t.body)
	}
	r = r.Clone(r.Context())
	r.Header.Del("Accept-Encoding") // nothing can be taken out of a compressed stream
	return f.send(r, t.withUsage)
}

// send makes one exchange, with that body in place of the request's if there is one.
func (f *forwarder) send(r *http.Request, body string) (*http.Response, error) {
	if body != "" {
		var content io.Reader = strings.NewReader(body) // which net/http sends in one packet with the head
		if len(body) > smallBytes {
			content = io.MultiReader(content) // it lets go of what it has read, and the request lives as long as its reply
		}
		r = r.WithContext(r.Context())
		r.Body = io.NopCloser(content)
		if len(r.Trailer) == 0 { // only chunks can carry trailers
			r.ContentLength = int64(len(body))
			r.TransferEncoding = nil
		}
	}
	transport := f.kept
	if f.noReuse.Load() {
		transport = f.unkept
	}
	resp, err := transport.RoundTrip(r)
	if err == nil && protocol.DropsConnections(resp.Header) {
		f.noReuse.Store(true)
	}
	return resp, err
}

func (f *forwarder) close() { f.kept.CloseIdleConnections() }

// buffers lends the copying small ones, as thousands of streams may be open.
type buffers struct{ pool sync.Pool }

const bufferBytes = 8 << 10

func (b *buffers) Get() []byte {
	if kept, ok := b.pool.Get().(*[bufferBytes]byte); ok {
		return kept[:]
	}
	return make([]byte, bufferBytes)
}

func (b *buffers) Put(buffer []byte) { b.pool.Put((*[bufferBytes]byte)(buffer)) }

func unanswered(w http.ResponseWriter, err error) {
	why := "it closed the connection, or sent no HTTP"
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		why = "no connection to it can be made"
	}
	service.Refuse(w, http.StatusBadGateway, "wattmark's upstream did not answer: "+why)
}
