package model

import (
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/hf/hub"
)

// This file tells which engines can read a model, and whether it continues text.

// Files is the forms in which a model has its weights.
type Files struct {
	// GGUF is for llama.cpp and its like, and Tensors, in safetensors or PyTorch files, for the rest.
	GGUF, Tensors bool
	// Folder says that it is one on this machine, and Single that it is one file here.
	Folder, Single bool
}

// ListFiles looks at a path, or asks the hub for a list of files unless the cache has one.
func ListFiles(ctx context.Context, client *hub.Client, name, revision string) (Files, error) {
	info, err := os.Stat(name)
	if err == nil && !info.IsDir() {
		files := filesAmong([]string{name})
		files.GGUF = !files.Tensors // a store's blob has no extension
		files.Single = true
		return files, nil
	}
	if err == nil {
		entries, err := os.ReadDir(name)
		var names []string
		for _, e := range entries {
			names = append(names, e.Name())
		}
		files := filesAmong(names)
		files.Folder = true
		return files, err
	}
	id, tag, _ := strings.Cut(name, ":")
	snapshot, err := client.Open(hub.Repo{ID: id, Revision: revision})
	if err != nil {
		return Files{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, networkWait, errors.New("the hub did not answer in time"))
	defer cancel()
	listing, err := snapshot.List(ctx)
	if err != nil {
		return filesAmong(snapshot.Cached()), err
	}
	files := filesAmong(listing.Names())
	files.Tensors = files.Tensors && tag == ""
	return files, nil
}

func filesAmong(names []string) Files {
	tensors := regexp.MustCompile(`\.(safetensors|bin|pt|pth)$`)
	return Files{GGUF: slices.ContainsFunc(names, hub.IsGGUF), Tensors: slices.ContainsFunc(names, tensors.MatchString)}
}

var (
	readingHead = regexp.MustCompile(`For(MaskedLM|(Sequence|Token|Image)Classification|QuestionAnswering|MultipleChoice)$`)
	bertFamily  = regexp.MustCompile(`bert|^(mpnet|electra|xlnet)$`)
)

// isEncoder is true only on evidence, as a new decoder may have any name.
func (c config) isEncoder() bool {
	class := c.Get("architectures.0").Str
	decodes := c.Get("is_decoder").Bool() || strings.HasSuffix(class, "ForCausalLM") || strings.HasSuffix(class, "LMHeadModel")
	return !decodes && (readingHead.MatchString(class) || bertFamily.MatchString(c.Get("model_type").Str) || c.Get("is_encoder_decoder").Bool())
}

// isStretched reports whether an engine may take the context for longer than the configuration says.
func (c config) isStretched() bool {
	return c.number("rope_scaling.factor", "rope_parameters.factor") > 1
}

func (g *gguf) isEncoder() bool {
	causal, stated := g.numbers[g.architecture+".attention.causal"]
	return stated && causal == 0 || bertFamily.MatchString(g.architecture)
}
