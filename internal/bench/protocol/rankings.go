package protocol

import (
	"errors"

	"github.com/tidwall/gjson"
)

// rankings is the reranking API of NVIDIA's NIMs, or of Hugging Face's Text
// Embeddings Inference.
type rankings struct {
	retrieval
	tei bool
}

func newRankings(t Target) (dialect, error) {
	kind := t.Extra["rankings"]
	if kind != nil && kind != "tei" {
		return nil, errors.New("the extra input rankings can only be tei; leave it out for a NIM")
	}
	return rankings{tei: kind != nil}, nil
}

func (d rankings) path() string {
	if d.tei {
		return "/rerank"
	}
	return "/v1/ranking"
}

func (d rankings) request(_ *Client, p Prompt) Request {
	query := p.Texts[0]
	passages := p.Texts[1:]
	body := map[string]any{"query": query, "texts": passages}
	if !d.tei {
		wrapped := make([]map[string]string, len(passages))
		for i, text := range passages {
			wrapped[i] = map[string]string{"text": text}
		}
		body = map[string]any{"model": p.Model, "query": map[string]any{"text": query}, "passages": wrapped}
	}
	delete(merge(body, p.Extra), "rankings")
	return Request{body: encode(body)}
}

func (d rankings) read(doc gjson.Result, r *reader) error {
	list := doc
	score := "score"
	want := len(r.prompt.Texts) - 1
	if !d.tei {
		list = doc.Get("rankings")
		score = "logit"
	}
	if r.prompt.Extra["top_n"] != nil {
		want = 1
	}
	return readResults(doc, list, want, func(result gjson.Result) bool {
		return result.Get("index").Type == gjson.Number && result.Get(score).Type == gjson.Number
	}, r)
}
