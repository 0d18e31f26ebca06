package protocol

import "github.com/tidwall/gjson"

// imageRetrieval is the API of NVIDIA's NIMs that find objects or text in images.
type imageRetrieval struct{ retrieval }

func (imageRetrieval) path() string { return "/v1/infer" }

func (imageRetrieval) request(_ *Client, p Prompt) Request {
	images := make([]map[string]string, len(p.Images))
	for i, image := range p.Images {
		images[i] = map[string]string{"type": "image_url", "url": image}
	}
	return withExtra(map[string]any{"input": images}, p)
}

// read asks only for an object for each image, as what it holds varies by model.
func (imageRetrieval) read(doc gjson.Result, r *reader) error {
	return readResults(doc, doc.Get("data"), len(r.prompt.Images), gjson.Result.IsObject, r)
}
