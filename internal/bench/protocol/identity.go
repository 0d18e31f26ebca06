package protocol

import (
	"context"
	"net/netip"
	"path"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/bench/hf/model"
)

// Identity is what a running server reveals of what answers. What it does not is empty.
type Identity struct {
	// Weights is a kind, a colon and a value, as journal.Setup has it.
	Weights string
	Version string
}

// Identify asks only the routes of an engine that it has recognised, so a hosted API gets one question.
func (c *Client) Identify(ctx context.Context) Identity {
	if own, ok := c.dialect.(weigher); ok {
		return Identity{Weights: own.weights(ctx, c), Version: c.Describe(ctx).Version}
	}
	weights, recognised := c.listedWeights(ctx)
	if !recognised {
		return Identity{}
	}
	return Identity{Weights: weights, Version: c.Describe(ctx).Version}
}

func (c *Client) pageIfAny(ctx context.Context, route string) gjson.Result {
	page, _ := c.call(ctx, route, nil, answerTimeout)
	return page
}

// listedWeights starts from OpenAI's list of models, whose owner is usually the engine's name.
func (c *Client) listedWeights(ctx context.Context) (weights string, recognised bool) {
	var entry gjson.Result
	listed := c.pageIfAny(ctx, "/v1/models").Get("data").Array()
	for _, candidate := range listed {
		if len(listed) == 1 || c.isTargetModel(candidate.Get("id").Str) { // a server of one model may take any name
			entry = candidate
		}
	}
	switch entry.Get("owned_by").Str {
	case "vllm":
		return c.servedWeights(entry.Get("root").Str, ""), true
	case "llamacpp":
		return c.servedWeights(c.pageIfAny(ctx, "/props").Get("model_path").Str, entry.Get("meta.size").String()), true
	case "sglang":
		info := c.pageIfAny(ctx, "/get_model_info")
		return c.servedWeights(info.Get("model_path").Str, info.Get("weight_version").String()), true
	case "tensorrt_llm":
		return "", true
	}
	if strings.Contains(entry.Get("id").Str, ":") { // Ollama's names all have a tag
		weights = ollama{}.weights(ctx, c)
	}
	return weights, weights != ""
}

func (c *Client) isTargetModel(name string) bool {
	return strings.EqualFold(strings.TrimSuffix(name, latestTag), strings.TrimSuffix(c.target.Model, latestTag))
}

// servedWeights goes by the content of what the server loaded, if that is on this machine.
// Otherwise all that is known is its name, and a detail such as its size or commit.
func (c *Client) servedWeights(source, detail string) string {
	if source == "" {
		return ""
	}
	if filepath.IsAbs(source) && c.isOnLoopback() {
		digest := model.Digest(source)
		if digest != "" {
			return digest
		}
	}
	return c.clean("served:" + path.Base(filepath.ToSlash(source)) + " " + detail)
}

func (c *Client) isOnLoopback() bool {
	address, err := netip.ParseAddr(c.root.Hostname())
	return c.root.Hostname() == "localhost" || err == nil && address.IsLoopback()
}
