package testbench

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

// Endpoints stands in for a server of every HTTP endpoint type. It refuses the bodies
// that the real ones would, and also fields that they would silently ignore.
//
// A token is a word, and an image or a sound is MediaTokens of them. A reply is the
// word "word" as often as was asked for, or 4 times. Any model will do, except that
// Triton's are those of the function Triton.
func Endpoints() http.Handler {
	mux := http.NewServeMux()
	for pattern, handle := range map[string]func(http.ResponseWriter, *http.Request) error{
		"POST /v1/chat/completions": chatStandIn,
		"POST /v1/completions":      completionsStandIn,
		"POST /v1/responses":        responsesStandIn,
		"POST /v1/messages":         messagesStandIn,
		"POST /v1/embeddings":       embeddingsStandIn,
		"POST /v1/ranking":          nimRankingStandIn,
		"POST /rerank":              teiRankingStandIn,
		"POST /v1/infer":            imageRetrievalStandIn,
		"POST /api/generate":        ollamaStandIn,
		"POST /api/chat":            ollamaStandIn,
		"POST /{$}":                 tgiStandIn,
		"POST /generate":            tgiStandIn,
		"POST /generate_stream":     tgiStandIn,

		"GET /v2/models/{model}":                  tritonMetadataStandIn,
		"GET /v2/models/{model}/ready":            tritonMetadataStandIn,
		"POST /v2/models/{model}/generate":        tritonGenerateStandIn,
		"POST /v2/models/{model}/generate_stream": tritonGenerateStandIn,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			if err := handle(w, r); err != nil {
				w.WriteHeader(http.StatusBadRequest)
				_ = answer(w, object{"error": err.Error()}) // the client may have gone
			}
		})
	}
	return mux
}

// MediaTokens is what Endpoints counts for an image or a sound.
const MediaTokens = 100

const usualReplyTokens = 4

type object = map[string]any

func decodeStrictly(source io.Reader, into any) error {
	decoder := json.NewDecoder(source)
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

func answer(w http.ResponseWriter, body any) error { return json.NewEncoder(w).Encode(body) }

func emit(w http.ResponseWriter, event any) {
	data, _ := json.Marshal(event) // it is made of maps, numbers and text
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\n", data)
	_ = http.NewResponseController(w).Flush() // the client may have gone
}

func words(texts ...string) (count int) {
	for _, text := range texts {
		count += len(strings.Fields(text))
	}
	return count
}

func reply(tokens int) string { return strings.Repeat(" word", tokens) }

func isBase64(text string) bool {
	data, err := base64.StdEncoding.DecodeString(text)
	return err == nil && len(data) > 0
}

func isImage(url string) bool {
	kind, data, _ := strings.Cut(url, ";base64,")
	return strings.HasPrefix(kind, "data:image/") && isBase64(data)
}

// texts is a string or a list of them.
type texts []string

func (t *texts) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(t))
}

type openAISettings struct {
	Model         string
	Stream        bool
	StreamOptions *struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	MaxTokens           int     `json:"max_tokens"`
	MaxCompletionTokens int     `json:"max_completion_tokens"`
	MinTokens           int     `json:"min_tokens"`
	IgnoreEOS           bool    `json:"ignore_eos"`
	TopP                float64 `json:"top_p"`
	Temperature         float64
	Seed                int
}

func (s openAISettings) respond(w http.ResponseWriter, choices, input int, choice func(text string) object) error {
	if s.Model == "" || choices == 0 || s.StreamOptions != nil && !s.Stream {
		return errors.New("a model and a prompt are required, and stream_options needs stream")
	}
	length := cmp.Or(s.MaxCompletionTokens, s.MaxTokens, usualReplyTokens)
	usage := object{"prompt_tokens": input, "completion_tokens": choices * length}
	each := func(text string, finish any) (all []object) {
		for i := range choices {
			c := choice(text)
			c["index"], c["finish_reason"] = i, finish
			all = append(all, c)
		}
		return all
	}
	if !s.Stream {
		return answer(w, object{"choices": each(reply(length), "length"), "usage": usage})
	}
	for range length {
		emit(w, object{"choices": each(reply(1), nil)})
	}
	emit(w, object{"choices": each("", "length")})
	if s.StreamOptions != nil && s.StreamOptions.IncludeUsage {
		emit(w, object{"choices": []any{}, "usage": usage})
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
	return nil
}

func completionsStandIn(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		openAISettings
		Prompt texts
	}
	if err := decodeStrictly(r.Body, &body); err != nil {
		return err
	}
	return body.respond(w, len(body.Prompt), words(body.Prompt...), func(text string) object { return object{"text": text} })
}

func chatStandIn(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		openAISettings
		Messages []struct {
			Role    string
			Content json.RawMessage
		}
	}
	if err := decodeStrictly(r.Body, &body); err != nil {
		return err
	}
	input := 0
	for i, m := range body.Messages {
		if m.Role != []string{"user", "assistant"}[i%2] {
			return errors.New("roles must alternate, starting with user")
		}
		tokens, err := contentTokens(m.Content)
		if err != nil {
			return err
		}
		input += tokens
	}
	return body.respond(w, len(body.Messages)%2, input, func(text string) object {
		if body.Stream {
			return object{"delta": object{"content": text}}
		}
		return object{"message": object{"role": "assistant", "content": text}}
	})
}

func contentTokens(content []byte) (tokens int, err error) {
	var text string
	if json.Unmarshal(content, &text) == nil {
		return words(text), nil
	}
	var parts []struct {
		Type, Text string
		Image      struct{ URL string }          `json:"image_url"`
		Audio      struct{ Data, Format string } `json:"input_audio"`
	}
	err = decodeStrictly(bytes.NewReader(content), &parts)
	for _, p := range parts {
		switch {
		case p.Type == "text":
			tokens += words(p.Text)
		case p.Type == "image_url" && isImage(p.Image.URL),
			p.Type == "input_audio" && isBase64(p.Audio.Data) && (p.Audio.Format == "wav" || p.Audio.Format == "mp3"):
			tokens += MediaTokens
		default:
			return 0, fmt.Errorf("a part of type %q is not valid", p.Type)
		}
	}
	return tokens, err
}

func ollamaStandIn(w http.ResponseWriter, r *http.Request) error {
	type message struct {
		Role, Content string
		Images        [][]byte // plain Base64
	}
	var body struct {
		Model, Prompt string
		Images        [][]byte
		Messages      []message
		Stream        bool
		KeepAlive     any `json:"keep_alive"`
		Options       struct {
			NumPredict  int `json:"num_predict"`
			Temperature float64
		}
	}
	if err := decodeStrictly(r.Body, &body); err != nil {
		return err
	}
	chat := r.URL.Path == "/api/chat"
	input := 0
	if body.Model == "" || chat != (body.Messages != nil) {
		return errors.New("a model is required, and only the chat route takes messages")
	}
	for _, m := range append(body.Messages, message{Content: body.Prompt, Images: body.Images}) {
		input += words(m.Content) + MediaTokens*len(m.Images)
	}
	length := cmp.Or(body.Options.NumPredict, usualReplyTokens)
	piece := func(text string, done bool) object {
		if chat {
			return object{"message": object{"role": "assistant", "content": text}, "done": done}
		}
		return object{"response": text, "done": done}
	}
	last := piece(reply(length), true)
	if body.Stream {
		w.Header().Set("Content-Type", "application/x-ndjson")
		for range length {
			_ = answer(w, piece(reply(1), false)) // the last one reports it
		}
		last = piece("", true)
	}
	last["done_reason"], last["prompt_eval_count"], last["eval_count"] = "length", input, length
	return answer(w, last)
}
