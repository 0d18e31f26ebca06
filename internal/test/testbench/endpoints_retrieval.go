package testbench

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
)

func embeddingsStandIn(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Model, Truncate string
		Input           texts
		InputType       string `json:"input_type"`
		EncodingFormat  string `json:"encoding_format"`
	}
	if err := decodeStrictly(r.Body, &body); err != nil {
		return err
	}
	if body.Model == "" || len(body.Input) == 0 || slices.Contains(body.Input, "") {
		return errors.New("a model and inputs that are not empty are required")
	}
	data, tokens := []object{}, 0
	for i, input := range body.Input {
		var vector any = []float64{0.6, 0.8}
		if body.EncodingFormat == "base64" {
			vector = "mpkZP83MTD8="
		}
		data = append(data, object{"object": "embedding", "index": i, "embedding": vector})
		if isImage(input) {
			tokens += MediaTokens
		} else {
			tokens += words(input)
		}
	}
	return answer(w, object{"object": "list", "data": data, "usage": object{"prompt_tokens": tokens, "total_tokens": tokens}})
}

// nimRankingStandIn gives no usage, as the older NIMs do not.
func nimRankingStandIn(w http.ResponseWriter, r *http.Request) error {
	type passage struct{ Text string }
	var body struct {
		Model, Truncate string
		Query           passage
		Passages        []passage
	}
	if err := decodeStrictly(r.Body, &body); err != nil {
		return err
	}
	if body.Model == "" || body.Query.Text == "" || len(body.Passages) == 0 {
		return errors.New("a model, a query and passages are required")
	}
	return answer(w, object{"rankings": ranks(len(body.Passages), "logit")})
}

func teiRankingStandIn(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Query    string
		Texts    []string
		Truncate bool
	}
	if err := decodeStrictly(r.Body, &body); err != nil {
		return err
	}
	if body.Query == "" || len(body.Texts) == 0 {
		return errors.New("a query and texts are required")
	}
	w.Header().Set("x-compute-tokens", fmt.Sprint(len(body.Texts)*words(body.Query)+words(body.Texts...)))
	return answer(w, ranks(len(body.Texts), "score"))
}

func ranks(count int, score string) (all []object) {
	for i := range count {
		all = append(all, object{"index": i, score: 1 / float64(i+1)})
	}
	return all
}

func imageRetrievalStandIn(w http.ResponseWriter, r *http.Request) error {
	var body struct{ Input []struct{ Type, URL string } }
	if err := decodeStrictly(r.Body, &body); err != nil {
		return err
	}
	var data []object
	for i, input := range body.Input {
		if input.Type != "image_url" || !isImage(input.URL) {
			return errors.New("each input must be an image_url in Base64")
		}
		data = append(data, object{"index": i, "bounding_boxes": object{}})
	}
	if data == nil {
		return errors.New("an image is required")
	}
	return answer(w, object{"data": data})
}
