package experiment

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/notice"
)

// readyModels checks that the server has each of the run's models, and has it hold them
// where it can. It reports whether any had to be loaded.
func (r *run) readyModels(ctx context.Context, hold time.Duration) (justLoaded bool, err error) {
	prepare := func(client *protocol.Client, name string) error {
		ready, err := client.Prepare(ctx, hold)
		if listed := ready.Listed; err == nil && len(listed) > 0 && r.server == nil {
			r.meter.Warn(notice.ModelNotListed, "The server does not list the model %q, so another may have answered. It lists: %s.",
				name, strings.Join(listed[:min(len(listed), 5)], ", "))
		}
		justLoaded = justLoaded || ready.JustLoaded
		return err
	}
	err = prepare(r.client, cmp.Or(cmp.Or(r.cfg.Models...), r.cfg.Model))
	for i := 1; i < len(r.cfg.Models) && err == nil; i++ {
		var client *protocol.Client
		client, err = protocol.New(r.target(r.cfg.Models[i]))
		if err == nil {
			err = prepare(client, r.cfg.Models[i])
			client.Close()
		}
	}
	return justLoaded, err
}
