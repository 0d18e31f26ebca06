// Package served fills a profile from a server: it chooses a spread of lengths, and has package
// drive send one request in each run, and then many at once. It is apart from package record so that the library
// reaches no protocol.
package served

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/job/drive"
	"github.com/wattmark/wattmark/internal/job/record"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/secret"
)

var (
	errUncounted = errors.New("the server does not count a request's tokens; use an endpoint type whose replies do, or record a command that prints its size")
	errCold      = notice.Errorf("the server loads the model anew for each").Fix("have it stay loaded, as with %s", runsetting.ExtraInputs.To("keep_alive:10m"))
)

// Requests is a server's side of a recording.
type Requests struct {
	target protocol.Target
	// endpointType is the one in use, which the target may leave open.
	endpointType string
	prompts      *prompts
	server       *drive.Server
	driver       *drive.Driver
	log          warningLog

	sent, cold, failed, byChunks int
	failure                      error // the last
	// swept counts the requests of a sweep, which come after those.
	swept int
}

// New checks the settings, and sends nothing. A target without a type is Ollama's API if the
// server has that, and otherwise chat. The caller must call Close.
func New(target protocol.Target, spread Spread) (*Requests, error) {
	prompts, err := newPrompts(spread)
	if err != nil {
		return nil, err
	}
	endpointType := cmp.Or(target.Type, "chat")
	able, err := protocol.Abilities(endpointType)
	if err != nil {
		return nil, err
	}
	if !able.Generates {
		return nil, notice.Errorf("%s generates no text", runsetting.EndpointType.To(endpointType)).Fix("measure it with profile, and give that result to record %s", setting.From)
	}
	target.Timeout = spec.RequestTimeout
	target.Stall = spec.StallTimeout
	r := &Requests{target: target, prompts: prompts, log: warningLog{zero: time.Now()}}
	if err := r.connect(endpointType); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Requests) connect(endpointType string) error {
	target := r.target
	target.Type = endpointType
	r.endpointType = endpointType
	server, err := drive.Connect(target, nil)
	if err != nil {
		return err
	}
	r.server = server
	r.driver = drive.New(server, &r.log, drive.Options{Names: target.Names})
	return nil
}

// Close drops the connections.
func (r *Requests) Close() { r.server.Close() }

// Plan is the part of a recording's plan that is the server's.
func (r *Requests) Plan() record.Plan {
	return record.Plan{
		Task:    r.run,
		Prepare: r.prepare,
		OnCPU:   func(ctx context.Context) string { return r.server.OnCPU(ctx) },
		Identify: func(ctx context.Context) (weights, engineVersion string) {
			identity := r.server.IdentifyAll(ctx)
			return identity.Weights, identity.Version
		},
	}
}

// prepare has the model loaded and warmed, and learns how the server counts.
func (r *Requests) prepare(ctx context.Context) error {
	const hold = 10 * time.Minute
	// Only Ollama's own API says when it had to load the model.
	if r.target.Type == "" && r.isOllama(ctx) {
		r.Close()
		if err := r.connect("ollama"); err != nil {
			return err
		}
	}
	ready, err := r.server.Ready(ctx, hold)
	if err != nil {
		return err
	}
	r.log.warnings.Merge(ready.Unlisted...)
	if r.prompts.words != nil {
		if err := r.driver.Calibrate(ctx, r.prompts.words, instruction); err != nil {
			return err
		}
	}
	_, err = r.send(ctx, journal.WarmUp, 0, r.prompts.warmUp())
	return err
}

// isOllama goes by the route in the URL, if it has one.
func (r *Requests) isOllama(ctx context.Context) bool {
	address, err := url.Parse(r.target.URL)
	if err != nil || strings.Contains(address.Path, "/v1/") {
		return false
	}
	return strings.Contains(address.Path, "/api") || r.server.IsOllama(ctx)
}

// send fails a request whose tokens are not known, as it can make no row.
func (r *Requests) send(ctx context.Context, phase journal.Phase, id int, item workload.Item) (journal.Request, error) {
	request, err := r.driver.SendOne(ctx, phase, id, item)
	if err == nil && (request.InputTokens == nil || request.OutputTokens == nil) {
		return request, errUncounted
	}
	return request, err
}

// run is a record.Task. A request that fails or finds the model cold is skipped, and never sent again.
func (r *Requests) run(ctx context.Context, run int) (estimate.Size, error) {
	const hopelessBatches = 5
	request, err := r.send(ctx, journal.Measured, run, r.prompts.item(run))
	r.sent++
	switch {
	case ctx.Err() != nil:
		return estimate.Size{}, context.Cause(ctx)
	case err != nil:
		r.failed++
		r.failure = err
	case result.Cold(request):
		r.cold++
	default:
		if request.TokenSource == "chunks" {
			r.byChunks++
		}
		return estimate.Size{Input: *request.InputTokens, Output: *request.OutputTokens}, nil
	}
	if r.cold+r.failed < r.sent || r.sent < min(hopelessBatches*r.prompts.Repetitions, r.prompts.Runs) {
		return estimate.Size{}, nil
	}
	why := r.failure
	if why == nil {
		why = errCold
	}
	return estimate.Size{}, fmt.Errorf("nothing was recorded, as none of the first %d requests could be used: %w", r.sent, why)
}

// Warnings is what a reader must know of the requests, once all have been sent.
func (r *Requests) Warnings() notice.List {
	r.driver.CheckRepliedModels()
	warnings := &r.log.warnings
	if r.failed > 0 {
		warnings.AddOnce(runcode.RequestsFailed, "%d of %d requests failed, and are left out. The last error: %v", r.failed, r.sent, r.target.Names.Spell(r.failure))
	}
	if r.cold > 0 {
		warnings.AddOnce(runcode.ColdStart, "%d of %d requests waited for the model to load, and are left out.", r.cold, r.sent)
	}
	if r.byChunks > 0 {
		warnings.AddOnce(runcode.TokensFromChunks, "The server did not count the output of %d requests, so their events were counted. That may be too few.", r.byChunks)
	}
	if r.prompts.Verbatim && r.prompts.file != nil && r.prompts.file.Len() <= r.sent+r.swept {
		warnings.AddOnce(runcode.PromptsRepeated, "The file has %d prompts for a warm-up and %d requests. A server that caches prompts spends less on a repeated one.", r.prompts.file.Len(), r.sent+r.swept)
	}
	return *warnings
}

// A warningLog is a drive.Recorder that keeps only warnings: package record times each run
// itself, and stores no request. Requests go one at a time, so it needs no lock.
type warningLog struct {
	zero     time.Time
	warnings notice.List
}

func (l *warningLog) Now() time.Duration           { return time.Since(l.zero) }
func (l *warningLog) At(t time.Time) time.Duration { return t.Sub(l.zero) }
func (*warningLog) Record(journal.Record)          {}
func (*warningLog) Request(journal.Request)        {}

func (l *warningLog) Warn(code notice.Code, format string, args ...any) {
	l.warnings.AddOnce(code, "%s", secret.Text(fmt.Sprintf(format, args...)))
}
