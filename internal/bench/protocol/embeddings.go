package protocol

import (
	"slices"

	"github.com/tidwall/gjson"
)

// embeddings is OpenAI's embeddings API. NV-CLIP's is the same, with images among
// the inputs.
type embeddings struct{ retrieval }

func (embeddings) path() string { return "/v1/embeddings" }

func (embeddings) request(_ *Client, p Prompt) Request {
	return withExtra(map[string]any{"model": p.Model, "input": slices.Concat(p.Texts, p.Images)}, p)
}

func (embeddings) read(doc gjson.Result, r *reader) error {
	return readResults(doc, doc.Get("data"), len(r.prompt.Texts)+len(r.prompt.Images), func(result gjson.Result) bool {
		vector := result.Get("embedding")
		return vector.Str != "" || vector.Get("0").Exists() // Base64, or numbers
	}, r)
}
