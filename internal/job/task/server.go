package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/job/record"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
)

// Server says where requests go.
type Server struct {
	URL, Model string
	// Type is ollama or chat if it is empty, by what the server says that it is.
	Type   string
	Header http.Header
	Extra  map[string]any
	// Names is how the user spells the settings that errors name.
	Names notice.Names
}

// Requests sends one request in each run.
type Requests struct {
	server  Server
	prompts *Prompts
	client  *protocol.Client

	sent, cold, failed, byChunks int
	failure                      error // the last
	uncalibrated                 bool
	listed                       []string // the server's models, if this one is not among them
}

// NewRequests checks the settings, and sends nothing. The caller must call Close.
func NewRequests(s Server, prompts *Prompts) (*Requests, error) {
	r := &Requests{server: s, prompts: prompts}
	kind := cmp.Or(s.Type, "chat")
	able, err := protocol.Abilities(kind)
	if err != nil {
		return nil, err
	}
	if !able.Generates {
		return nil, fmt.Errorf("--endpoint-type %s generates no text; measure it with profile, and give that result to record --from", kind)
	}
	return r, r.connect(kind)
}

func (r *Requests) connect(kind string) (err error) {
	s := r.server
	r.client, err = protocol.New(protocol.Target{
		URL: s.URL, Type: kind, Model: s.Model, Header: s.Header, Extra: s.Extra, Timeout: spec.RequestTimeout, Stall: spec.StallTimeout,
		Names: s.Names,
	})
	return err
}

// Close drops the connections.
func (r *Requests) Close() { r.client.Close() }

// OnCPU is what the server says of the model's work on the CPU.
func (r *Requests) OnCPU(ctx context.Context) string { return r.client.OnCPU(ctx) }

// Identify is that of a record.Plan.
func (r *Requests) Identify(ctx context.Context) (weights, engineVersion string) {
	identity := r.client.Identify(ctx)
	return identity.Weights, identity.Version
}

// Prepare has the model loaded and warmed, and learns how the server counts.
func (r *Requests) Prepare(ctx context.Context) error {
	// Only Ollama's own API says when it had to load the model.
	if u, err := url.Parse(r.server.URL); err == nil && r.server.Type == "" && !strings.Contains(u.Path, "/v1/") &&
		(strings.Contains(u.Path, "/api") || r.client.IsOllama(ctx)) {
		r.Close()
		if err := r.connect("ollama"); err != nil {
			return err
		}
	}
	const hold = 10 * time.Minute
	ready, err := r.client.Prepare(ctx, hold)
	if err != nil {
		return err
	}
	r.listed = ready.Listed
	err = r.prompts.calibrate(func(prompt string) (int, error) {
		reply := r.send(ctx, r.client.NewProbe(prompt))
		if reply.Err != nil || reply.InputTokens == nil {
			return 0, cmp.Or(reply.Err, errUncounted)
		}
		return *reply.InputTokens, nil
	})
	r.uncalibrated = err != nil // if the server is at fault, the next request says so
	reply := r.send(ctx, r.client.NewRequest(r.prompts.warmUp()))
	if reply.Err == nil && (reply.InputTokens == nil || reply.OutputTokens == nil) {
		return errUncounted
	}
	return reply.Err
}

var errUncounted = errors.New("the server does not count a request's tokens; use an endpoint type whose replies do, or record a command that prints its size")

func (r *Requests) send(ctx context.Context, request protocol.Request) protocol.Reply {
	reply := r.client.Send(ctx, request)
	if reply.NeedsCount() {
		r.client.Count(ctx, &reply)
	}
	return reply
}

// Run is a record.Task. A request that fails or finds the model cold is skipped, and never sent again.
func (r *Requests) Run(ctx context.Context, run int) (estimate.Size, error) {
	const hopeless = 5
	reply := r.send(ctx, r.client.NewRequest(r.prompts.prompt(run)))
	r.sent++
	if reply.Err == nil && (reply.InputTokens == nil || reply.OutputTokens == nil) {
		reply.Err = errUncounted
	}
	switch {
	case ctx.Err() != nil:
		return estimate.Size{}, context.Cause(ctx)
	case reply.Err != nil:
		r.failed++
		r.failure = reply.Err
	case result.Cold(journal.Request{ModelLoad: reply.ModelLoad}):
		r.cold++
	default:
		if reply.TokenSource == "chunks" {
			r.byChunks++
		}
		return estimate.Size{Input: *reply.InputTokens, Output: *reply.OutputTokens}, nil
	}
	if r.cold+r.failed == r.sent && r.sent == min(hopeless*r.prompts.Repetitions, r.prompts.Runs) {
		return estimate.Size{}, fmt.Errorf("nothing was recorded, as none of the first %d requests could be used: %w", r.sent, cmp.Or(r.failure, errCold))
	}
	return estimate.Size{}, nil
}

var errCold = errors.New("the server loads the model anew for each; have it stay loaded, as with --extra-inputs keep_alive:10m")

// Explain adds what a reader must know of the requests.
func (r *Requests) Explain(o *record.Outcome) {
	if len(r.listed) > 0 {
		o.Warnings.AddOnce(notice.ModelNotListed, "The server does not list the model %q, so the rows may be of another. It lists: %s.",
			r.server.Model, strings.Join(r.listed[:min(len(r.listed), 5)], ", "))
	}
	if r.failed > 0 {
		o.Warnings.AddOnce(notice.RequestsFailed, "%d of %d requests failed, and are left out. The last error: %v", r.failed, r.sent, r.failure)
	}
	if r.cold > 0 {
		o.Warnings.AddOnce(notice.ColdStart, "%d of %d requests waited for the model to load, and are left out.", r.cold, r.sent)
	}
	if r.byChunks > 0 {
		o.Warnings.AddOnce(notice.TokensFromChunks, "The server did not count the output of %d requests, so their events were counted. That may be too few.", r.byChunks)
	}
	if r.uncalibrated {
		o.Warnings.AddOnce(notice.NotCalibrated, "Prompts could not be fitted to the server's count, so their lengths are not those asked for. The rows have the real ones.")
	}
	if file := r.prompts.file; file != nil && r.prompts.tags == nil && file.Len() <= r.sent {
		o.Warnings.AddOnce(notice.PromptsRepeated, "The file has %d prompts for a warm-up and %d requests. A server that caches prompts spends less on a repeated one.", file.Len(), r.sent)
	}
}
