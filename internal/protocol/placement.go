package protocol

import (
	"context"
	"fmt"
	"strings"
)

// OnCPU says in a clause that the server runs some or all of the model on the CPU. It is ""
// if the server does not say so; only Ollama does.
func (c *Client) OnCPU(ctx context.Context) string {
	running, _ := c.call(ctx, "/api/ps", nil, answerTimeout) // most servers have no such route
	for _, model := range running.Get("models").Array() {
		size, onGPU := model.Get("size").Num, model.Get("size_vram").Num
		ours := strings.EqualFold(strings.TrimSuffix(model.Get("name").Str, latestTag), strings.TrimSuffix(c.target.Model, latestTag))
		if ours && onGPU < size {
			return fmt.Sprintf("Ollama has only %d %% of the model on a GPU", int(100*onGPU/size))
		}
	}
	return ""
}
