package protocol

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
)

const tritonService = "/inference.GRPCInferenceService/"

// kserve is Triton's gRPC API. Each request is a call of ModelStreamInfer, streamed
// or not, as the LLM back ends answer no other.
type kserve struct{ models *tritonModels }

func newKServe(t Target) (dialect, error) {
	if t.Path != "" {
		return nil, notice.Errorf("%s cannot be honoured, as kserve is gRPC and has no routes", runsetting.Route).
			Fix("drop it").Fix("use %s", runsetting.EndpointType.To("generate"))
	}
	return kserve{&tritonModels{}}, checkBackend(t)
}

// It has no route and no JSON, and send builds its message from the model's inputs.
func (kserve) path() string                     { return "" }
func (kserve) request(*Client, Prompt) Request  { return Request{} }
func (kserve) events(*lineReader) eventReader   { return nil }
func (kserve) read(gjson.Result, *reader) error { return errNoAnswer }

func (d kserve) message(ctx context.Context, c *Client, p *asked) ([]byte, error) {
	model, err := d.models.get(ctx, c, p.Model, d)
	if err != nil {
		return nil, err
	}
	fields, err := model.fields(c.target, p)
	if err != nil {
		return nil, err
	}
	if err := model.checkNames(c, fields); err != nil {
		return nil, err
	}
	return inferRequest(c, p.Model, model, fields)
}

func (d kserve) send(ctx context.Context, c *Client, req Request) Reply {
	message, err := d.message(ctx, c, &req.prompt)
	if err != nil {
		return unsent(err)
	}
	ctx, dog := c.watch(ctx)
	defer dog.stop()
	r := &reader{dog: dog, Reply: Reply{Sent: time.Now(), prompt: req.prompt, keepText: req.keepText}}
	call, err := c.startCall(ctx, tritonService+"ModelStreamInfer", message)
	if err != nil {
		r.End, r.Err = time.Now(), err
		return r.Reply
	}
	defer call.close()
	r.streamed = c.target.Streaming
	err = readResponses(call, r)
	r.FinishReason = c.clean(r.FinishReason)
	if err != nil {
		r.Err = c.explainCall(ctx, err)
	} else {
		// Closing before the status has come would be logged as a cancelled request.
		dog.deadline.Reset(drainTimeout)
		_, _ = io.Copy(io.Discard, call.resp.Body) // the reply is whole whatever follows
	}
	r.settleCounts()
	return r.Reply
}

// readResponses reads to the final response, keeping r.End at the latest one's time.
func readResponses(call *grpcCall, r *reader) error {
	for !r.ended {
		message, err := call.next()
		r.End = time.Now()
		r.present = eventFacts{afterFinish: r.FinishReason != ""}
		if errors.Is(err, io.EOF) {
			break
		}
		r.received += len(message)
		if r.received > maxStreamBytes {
			err = errStreamTooLong
		}
		if err == nil {
			err = readInferResponse(message, r)
		}
		switch {
		case err != nil:
			return err
		case len(r.text) > maxEventBytes:
			return fmt.Errorf("the server generated over %d MiB of text for one request, which is the limit; ask for shorter replies", maxEventBytes>>20)
		case r.streamed:
			r.timeEvents(r.End, 1)
		}
	}
	switch {
	case !r.answered:
		return errNoAnswer
	case !r.complete || r.partial:
		return errUnfinished
	}
	return nil
}

func (kserve) inputs(ctx context.Context, c *Client, model string) (map[string]tensorSpec, error) {
	answer, err := c.unary(ctx, tritonService+"ModelMetadata", appendString(nil, modelName, model))
	if err != nil {
		return nil, err
	}
	return readModelMetadata(answer)
}

func (kserve) parameter(ctx context.Context, c *Client, model, name string) (string, error) {
	answer, err := c.unary(ctx, tritonService+"ModelConfig", appendString(nil, modelName, model))
	if err != nil && !isHidden(err) {
		return "", err
	}
	return readModelParameter(answer, name)
}

func (d kserve) prepare(ctx context.Context, c *Client, _ time.Duration) (Readiness, error) {
	if _, err := d.message(ctx, c, trialPrompt(c.target)); err != nil {
		return Readiness{}, err
	}
	answer, err := c.unary(ctx, tritonService+"ModelReady", appendString(nil, modelName, c.target.Model))
	if err == nil && !isTrue(new(decoder).field(answer, readyAnswer)) {
		err = errNotReady
	}
	return Readiness{}, err
}

func (kserve) version(ctx context.Context, c *Client) string {
	answer, _ := c.unary(ctx, tritonService+"ServerMetadata", nil) // it is then left empty
	return string(new(decoder).field(answer, serverVersion))
}

func (kserve) connect(c *Client, transport *http.Transport) {
	useGRPC(transport, c.root.Scheme)
	c.noTokenizer.Store(true)
}

// weights is empty, as Triton says nothing of a model's files.
func (kserve) weights(context.Context, *Client) string { return "" }
