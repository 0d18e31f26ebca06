package launch

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/hf/model"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/notice"
)

// This file finds, with no download of weights, whether a model suits an engine.

// Suitability is what was learnt of a model that is not known to be wrong for its engine.
type Suitability struct {
	// Context is the model's own, or 0.
	Context int
	// Unchecked says why its files could not be looked at, or is "".
	Unchecked string
}

// Suit refuses a model that the experiment's engine cannot read, or that generates no text.
func Suit(ctx context.Context, cfg spec.Experiment, host Host) (Suitability, error) {
	p := unplaced(cfg, host)
	p.Hub.Progress = nil
	p.Hub.Retrying = nil
	_, absent := os.Stat(p.Model)
	switch {
	case p.Engine.Server == nil || p.Engine.AnyName:
		return Suitability{}, nil
	case absent != nil && looksLikeAPath(p.Model):
		return Suitability{Unchecked: "it does not exist"}, nil
	case absent != nil && p.Engine.OwnStore:
		return p.suitStoredName(ctx)
	}
	files, err := model.ListFiles(ctx, p.Hub, p.Model, p.Revision())
	cached := files.GGUF && p.Engine.NeedsFile || files.Tensors && !p.Engine.NeedsFile
	if err != nil && !cached {
		reason, _ := notice.Names{}.Split(err)
		return Suitability{Unchecked: brief(reason)}, nil
	}
	if err := p.refuseFiles(files); err != nil {
		return Suitability{}, err
	}
	if !files.GGUF && !files.Tensors { // such as a compiled engine
		return Suitability{}, nil
	}
	size, err := model.Inspect(ctx, p.Hub, p.Model, p.Revision(), true)
	switch {
	case err != nil:
		return Suitability{Unchecked: brief(err.Error())}, nil
	case size.Encoder:
		return Suitability{}, fmt.Errorf("%s is an encoder, and %s is asked to continue text; choose a causal language model", p.Model, p.Engine.Name)
	case size.Stretched || p.Config.Launch.Params["hf_overrides"] != nil:
		return Suitability{}, nil
	}
	return Suitability{Context: size.Context}, nil
}

// suitStoredName looks only for the usual slip, which is the hub's name for a model in place of the engine's.
func (p *Plan) suitStoredName(ctx context.Context) (Suitability, error) {
	unchecked := Suitability{Unchecked: "only the engine knows its own models"}
	if strings.Count(p.Model, "/") != 1 || strings.Contains(p.Model, ":") {
		return unchecked, nil
	}
	files, _ := model.ListFiles(ctx, p.Hub, p.Model, "") // without them, it may well be the engine's
	if !files.GGUF && !files.Tensors {
		return unchecked, nil
	}
	return Suitability{}, fmt.Errorf("%s is a model on the hub, which %s does not read; give it a GGUF file or one of its own names, as in %[2]s: {model: NAME:TAG}", p.Model, p.Engine.Name)
}

func (p *Plan) refuseFiles(files model.Files) error {
	name := p.Engine.Name
	readsGGUF := p.Engine.NeedsFile || p.Engine.OwnStore
	switch {
	case readsGGUF && files.Folder && files.GGUF:
		return fmt.Errorf("%s is a folder, and %s takes one GGUF file; name the file", p.Model, name)
	case readsGGUF && !files.GGUF:
		return fmt.Errorf("%s has no GGUF weights, and %s reads no others; give it its own, as in %[2]s: {model: FILE.gguf}", p.Model, name)
	case readsGGUF || p.asksForGGUF():
		return nil
	case files.Single || files.GGUF && !files.Tensors:
		form := "one file"
		if files.GGUF {
			form = "GGUF"
		}
		return fmt.Errorf("%s is %s, and %s takes a folder or a hub id with safetensors; give it its own, as in %[3]s: {model: ORG/NAME}", p.Model, form, name)
	}
	return nil
}

// asksForGGUF finds an argument by which an engine, or its plug-in, is told to read one.
func (p *Plan) asksForGGUF() bool {
	params := p.Config.Launch.Params
	return params["gguf_file"] != nil || slices.Contains([]string{spec.Text(params["load_format"]), spec.Text(params["quantization"])}, "gguf")
}
