package drive

import (
	"context"
	"errors"
	"fmt"

	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/notice/setting"
)

// Calibrate fits made-up text to the server's own count of tokens. suffix is what will follow
// that text in each prompt. The probes are the only generation that is done without being asked.
// An error means that no request could succeed; a lesser failure is a warning.
func (d *Driver) Calibrate(ctx context.Context, words *workload.Synthetic, suffix string) error {
	probes := 0
	probe := func(prompt string) (int, error) {
		probes++
		return d.countInput(ctx, probes-1, prompt+suffix)
	}
	var err error
	exact := words.Fit(func(text string) (int, bool) { return d.server.Tokens(ctx, text) }, false)
	if exact {
		err = words.AllowFor(probe)
	} else {
		err = words.Calibrate(probe)
	}
	d.quietSince = d.recorder.Now()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case protocol.Lasting(err):
		return err
	case err != nil && !exact: // exact ones lack only the allowance for a template
		names := d.options.Names
		fix := names.Advise(" To make them exact, give %s.", setting.Tokenizer)
		d.recorder.Warn(runcode.NotCalibrated, "Synthetic prompts take each word to be one token, because calibrating them failed: %v.%s", names.Spell(err), fix)
	}
	return nil
}

// countInput sends a probe, for the server's count of its prompt.
func (d *Driver) countInput(ctx context.Context, id int, prompt string) (int, error) {
	if d.options.Batched { // a worker adds no template, so its tokenizer tells
		tokens, ok := d.server.PromptTokens(ctx, prompt)
		if !ok {
			return 0, errors.New("the engine's tokenizer did not answer")
		}
		return tokens, nil
	}
	endpointType := d.server.target.Type
	able, _ := protocol.Abilities(endpointType) // the client has taken the type
	if !able.CountsInput {
		return 0, fmt.Errorf("the endpoint type %s gives no count of a single text", endpointType)
	}
	record, err := d.sendAlone(ctx, journal.Request{Phase: journal.Calibration, ID: id}, d.server.NewProbe(prompt))
	if err != nil {
		return 0, err
	}
	if record.InputTokens == nil {
		return 0, errors.New("the server does not count input tokens")
	}
	return *record.InputTokens, nil
}
