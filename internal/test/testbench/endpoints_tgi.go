package testbench

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

func tgiStandIn(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Model, Inputs string
		Stream        bool
		Parameters    struct {
			MaxNewTokens   uint32 `json:"max_new_tokens"`
			ReturnFullText *bool  `json:"return_full_text"`
			Details        bool
			Temperature    *float64
			Seed           uint64
		}
	}
	if err := decodeStrictly(r.Body, &body); err != nil {
		return err
	}
	p := body.Parameters
	root := r.URL.Path == "/"
	if body.Inputs == "" || p.Temperature != nil && *p.Temperature <= 0 {
		return errors.New("inputs must not be empty, and a temperature must be above 0")
	}
	input := 0
	length := cmp.Or(int(p.MaxNewTokens), usualReplyTokens)
	for word := range strings.FieldsSeq(body.Inputs) {
		url, isLink := strings.CutPrefix(word, "![](")
		switch {
		case !isLink:
			input++
		case isImage(strings.TrimSuffix(url, ")")):
			input += MediaTokens
		default:
			return errors.New("an image is not valid")
		}
	}
	last := object{"generated_text": reply(length)}
	details := object{"finish_reason": "length", "generated_tokens": length}
	if p.ReturnFullText == nil && root || p.ReturnFullText != nil && *p.ReturnFullText {
		last["generated_text"] = body.Inputs + reply(length)
	}
	if p.Details {
		last["details"] = details
	}
	if root && body.Stream || r.URL.Path == "/generate_stream" {
		token := object{"id": 7, "text": reply(1), "logprob": -0.5, "special": false}
		for range length - 1 {
			emit(w, object{"token": token, "generated_text": nil, "details": nil})
		}
		last["token"] = token
		details["input_length"] = input
		emit(w, last)
		return nil
	}
	w.Header().Set("x-prompt-tokens", fmt.Sprint(input))
	if root {
		return answer(w, []object{last})
	}
	return answer(w, last)
}
