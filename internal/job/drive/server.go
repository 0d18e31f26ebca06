package drive

import (
	"context"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// A Server is where a run's requests go. Its client is that of the first of its models.
type Server struct {
	*protocol.Client
	target   protocol.Target
	models   []string
	replicas []Replica // nil if it is alone
}

// Connect checks the target, and sends nothing. models is those that requests may ask for in
// place of the target's, if there are several. The caller must call Close.
func Connect(target protocol.Target, models []string) (*Server, error) {
	if len(models) == 0 {
		models = []string{target.Model}
	}
	client, err := protocol.New(target)
	if err != nil {
		return nil, err
	}
	return &Server{Client: client, target: target, models: models}, nil
}

// eachModel visits one server's models in turn, each with a client of its own, until one gives an error.
func (s *Server) eachModel(visit func(client *protocol.Client, model string) error) error {
	if err := visit(s.Client, s.models[0]); err != nil {
		return err
	}
	for _, model := range s.models[1:] {
		target := s.target
		target.Model = model
		client, err := protocol.New(target)
		if err != nil {
			return err
		}
		err = visit(client, model)
		client.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

// IdentifyAll gives the server's version, and the weights of each model with commas between.
// The weights are "" if it does not reveal those of the first.
func (s *Server) IdentifyAll(ctx context.Context) protocol.Identity {
	identity := s.Identify(ctx)
	if identity.Weights == "" {
		return identity
	}
	// Ready reports any error.
	_ = s.eachModel(func(client *protocol.Client, _ string) error {
		if client != s.Client {
			identity.Weights += ", " + client.Identify(ctx).Weights
		}
		return nil
	})
	return identity
}

// Readiness is what Ready found out.
type Readiness struct {
	// JustLoaded says that a model had to be loaded, so the devices are not at rest.
	JustLoaded bool
	// Unlisted has a warning for each model that is not among those that the server lists.
	Unlisted notice.List
}

// Ready checks that each replica has each of the models, and where it can has it hold them that long.
func (s *Server) Ready(ctx context.Context, hold time.Duration) (Readiness, error) {
	const mostListed = 5
	var all Readiness
	check := func(client *protocol.Client, model string) error {
		ready, err := client.Prepare(ctx, hold)
		if err != nil {
			return err
		}
		all.JustLoaded = all.JustLoaded || ready.JustLoaded
		if len(ready.Listed) > 0 {
			listed := strings.Join(ready.Listed[:min(len(ready.Listed), mostListed)], ", ")
			all.Unlisted.Add(runcode.ModelNotListed, "The server does not list the model %q, so another may have answered. It lists: %s.", model, listed)
		}
		return nil
	}
	for _, replica := range s.Replicas() {
		if err := replica.eachModel(check); err != nil {
			return all, err
		}
	}
	return all, nil
}
