package launch

import (
	"context"
	"os"
	"path/filepath"

	"github.com/wattmark/wattmark/internal/bench/hf/hub"
	"github.com/wattmark/wattmark/internal/bench/hf/tokenizer"
	"github.com/wattmark/wattmark/internal/bench/spec"
)

// Tokenizer reads the model's own from its files, for an engine that cannot count tokens. name is the
// model's in requests. It is nil for any other engine.
func (s *Server) Tokenizer(ctx context.Context, name string) (*tokenizer.Tokenizer, error) {
	if s == nil || !s.plan.Engine.CannotCount || s.plan.Batched() {
		return nil, nil
	}
	p := s.plan
	if filepath.IsAbs(p.Model) || p.Engine.ModelFile == nil {
		return p.modelTokenizer(ctx)
	}
	path, err := p.Engine.ModelFile(ctx, s.URL, name)
	if err != nil {
		return nil, err
	}
	return tokenizer.OpenGGUF(path)
}

// ModelTokenizer reads the tokenizer of a model that is a GGUF file, a folder, or on the hub.
func ModelTokenizer(ctx context.Context, cfg spec.Experiment, host Host) (*tokenizer.Tokenizer, error) {
	return unplaced(cfg, host).modelTokenizer(ctx)
}

func (p *Plan) modelTokenizer(ctx context.Context) (*tokenizer.Tokenizer, error) {
	own, named := p.Config.Launch.Params["tokenizer"].(string)
	if named {
		return tokenizer.Open(ctx, p.Hub, own, "")
	}
	info, err := os.Stat(p.Model)
	if hub.IsGGUF(p.Model) || err == nil && !info.IsDir() {
		return tokenizer.OpenGGUF(p.Model)
	}
	return tokenizer.Open(ctx, p.Hub, p.Model, p.Revision())
}
