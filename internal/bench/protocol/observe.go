package protocol

import (
	"compress/gzip"
	"errors"
	"io"
	"iter"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A Route is an API that makes a model work, as seen by one who only watches.
type Route struct {
	reads replyReader // nil if its replies are not read
	// AsksUsage says that a stream has counts only if stream_options asks for them.
	AsksUsage bool
	// Streams says that it does so unless told not to.
	Streams bool
}

// RouteOf recognises a path, under any prefix.
func RouteOf(path string) (Route, bool) {
	ends := func(suffixes ...string) bool {
		return slices.ContainsFunc(suffixes, func(s string) bool { return strings.HasSuffix(strings.TrimRight(path, "/"), s) })
	}
	switch {
	case ends("/completions"):
		return Route{reads: generation{}, AsksUsage: true}, true
	case ends(ollamaGeneratePath, ollamaChatPath):
		return Route{reads: ollama{}, Streams: true}, true
	case ends("/embeddings", "/embedding", "/api/embed", "/rerank", "/reranking", "/ranking", "/score", "/classify", "/pooling"):
		return Route{reads: retrieval{}}, true
	case ends("/v1/responses", "/v1/messages", "/completion", "/infill"):
		return Route{reads: generation{}}, true
	case ends("/audio/transcriptions", "/audio/translations", "/audio/speech", "/images/generations", "/images/edits", "/generate", "/generate_stream", "/invocations"):
		return Route{}, true // they are work all the same, which other requests must not be charged for
	}
	return Route{}, false
}

// An Observer reads a reply that is on its way to someone else. It keeps none of its text.
type Observer struct {
	reader  reader
	pending []byte
	closed  bool
	resume  func() (struct{}, bool)
	stop    func()
	wait    func(struct{}) bool
	done    bool
	err     error
}

// Observe starts on a reply with status 200. The caller must call Close.
func (route Route) Observe(header http.Header, streaming bool) *Observer {
	o := &Observer{reader: reader{dialect: route.reads}}
	// The reader pulls and the reply is pushed, so it runs as a coroutine.
	o.resume, o.stop = iter.Pull(func(wait func(struct{}) bool) {
		defer func() { o.done = true }()
		o.wait = wait
		o.reader.body = (*pushed)(o)
		o.err = o.read(header, streaming)
	})
	return o
}

// errOpaque is no fault of the server's: the reply may be good, in a form that is not read here.
var errOpaque = errors.New("the reply is in a form that is not read")

func (o *Observer) read(header http.Header, streaming bool) error {
	if o.reader.dialect == nil {
		return errOpaque
	}
	switch strings.ToLower(header.Get("Content-Encoding")) {
	case "", "identity":
	case "gzip":
		unpacked, err := gzip.NewReader(o.reader.body)
		if err != nil {
			return errNoAnswer
		}
		o.reader.body = unpacked
	default:
		return errOpaque
	}
	// vLLM can give embeddings as bare bytes.
	if o.reader.dialect == (retrieval{}) && header.Get("Content-Type") == "application/octet-stream" {
		return errOpaque
	}
	return o.reader.readBody(header, streaming)
}

type pushed Observer

func (p *pushed) Read(into []byte) (int, error) {
	for len(p.pending) == 0 {
		if p.closed || !p.wait(struct{}{}) {
			return 0, io.EOF
		}
	}
	n := copy(into, p.pending)
	p.pending = p.pending[n:]
	return n, nil
}

// Take reads the next bytes, and keeps no hold on them.
func (o *Observer) Take(data []byte) {
	o.pending = data
	if !o.done {
		o.resume()
	}
	o.pending = nil
	o.reader.text = o.reader.text[:0]
}

// FirstToken is zero until one has come.
func (o *Observer) FirstToken() time.Time { return o.reader.FirstToken }

// Whole reports whether the reply has been read to its end, though its body may not have closed.
func (o *Observer) Whole() bool { return o.done && o.err == nil || o.reader.complete }

var plainReason = regexp.MustCompile(`^[a-z_]{1,24}$`)

// onlyLoaded reports whether the reply is Ollama's to a request with no prompt.
func onlyLoaded(r Reply) bool { return r.FinishReason == "load" || r.FinishReason == "unload" }

// Close ends the reply. Its error quotes nothing, as a server's may hold the prompt. One that
// is too large to read, or in an unknown encoding, has no error and no counts.
func (o *Observer) Close() Reply {
	o.closed = true
	o.Take(nil)
	o.stop()
	r := &o.reader
	quoted, isQuote := errors.AsType[*serverText](o.err)
	switch {
	case isQuote && quoted.what == reportedError:
		r.Err = errors.New(reportedError)
	case isQuote, errors.Is(o.err, errNoAnswer):
		r.Err = errors.New("the upstream answered 200, but with nothing that this API's replies hold")
	case errors.Is(o.err, errOpaque), errors.Is(o.err, errEventTooLong), errors.Is(o.err, errStreamTooLong):
		return Reply{FirstToken: r.FirstToken}
	default:
		r.Err = o.err
	}
	if onlyLoaded(r.Reply) {
		r.noOutputDue = true
		r.OutputTokens = new(0)
	}
	r.settleCounts()
	if onlyLoaded(r.Reply) && r.InputTokens == nil {
		r.InputTokens = new(0)
	}
	// Nothing here can take secrets out of these.
	r.text = nil
	r.Model = ""
	if !plainReason.MatchString(r.FinishReason) {
		r.FinishReason = ""
	}
	return r.Reply
}
