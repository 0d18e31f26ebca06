package protocol

import (
	"context"
	"fmt"
)

// OnCPU says in a clause that the server runs some or all of the model on the CPU. It is ""
// if the server does not say so; only Ollama does.
func (c *Client) OnCPU(ctx context.Context) string {
	for _, model := range c.pageIfAny(ctx, "/api/ps").Get("models").Array() {
		size := model.Get("size").Num
		onGPU := model.Get("size_vram").Num
		ours := c.isTargetModel(model.Get("name").Str)
		if ours && onGPU < size {
			return fmt.Sprintf("Ollama has only %d %% of the model on a GPU", int(100*onGPU/size))
		}
	}
	return ""
}
