package sim

import (
	"cmp"
	"encoding/json"
	"hash/fnv"
	"net/http"
	"strings"
	"time"
)

const (
	defaultOutputTokens = 128
	contextTokens       = 1 << 17
	chatTemplateTokens  = 8
	tokenText           = " tok"
	loadTime            = 400 * time.Millisecond
	maxRequestBytes     = 16 << 20
	maxRemembered       = 1 << 16 // prompts in the cache, first-token times and charges
)

// request holds the fields of all the APIs.
type request struct {
	Model                string
	Prompt               string
	Messages             []message
	Input                turns
	System, Instructions content
	MaxOutput            int `json:"max_output_tokens"`
	Stream               *bool
	MaxTokens            int `json:"max_tokens"`
	MaxCompletion        int `json:"max_completion_tokens"`
	StreamOptions        struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	Options struct {
		NumPredict int `json:"num_predict"`
	}
}

// A job is one request as the wires see it.
type job struct {
	request
	strikes               func(fault string) bool
	streaming             bool
	input, output, cached int
	finishReason          string
	loaded                time.Duration
}

// A wire writes the documents of one API.
type wire interface {
	streamsByDefault() bool
	contentType() string // of a stream
	frame(j *job, doc any) []byte
	opening(j *job) []any
	piece(j *job, text string) any
	closing(j *job) []any
	whole(j *job, text string) any
	failure(message string) any
}

// countTokens is the simulated tokenizer: a token for each six letters of a word.
func countTokens(text string) (n int) {
	for word := range strings.FieldsSeq(text) {
		n += (len(word) + 5) / 6
	}
	return n
}

func (s *Simulator) tokenize(w http.ResponseWriter, r *http.Request) {
	var body struct{ Content, Prompt string }
	strikes := s.faults.Load().striking(0)
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes)).Decode(&body)
	if err != nil || strikes(noTokenizer) {
		http.NotFound(w, r)
		return
	}
	writeJSON(w, http.StatusOK, object{"tokens": make([]int, countTokens(cmp.Or(body.Content, body.Prompt)))})
}

func (s *Simulator) generate(w http.ResponseWriter, r *http.Request, wire wire) {
	received := time.Now()
	j := &job{finishReason: "length"}
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes)).Decode(&j.request); err != nil {
		writeJSON(w, http.StatusBadRequest, wire.failure("the request is not valid: "+err.Error()))
		return
	}
	status, message := s.admit(j, wire)
	if status != http.StatusOK {
		writeJSON(w, status, wire.failure(message))
		return
	}
	if j.input == 0 { // how Ollama is asked to load a model
		writeJSON(w, http.StatusOK, wire.whole(j, ""))
		return
	}
	if j.strikes(coldStart) {
		time.Sleep(loadTime)
		j.loaded = loadTime
	}
	s.reply(w, r, wire, j, received)
}

// admit works out a job's lengths and faults, or refuses it.
func (s *Simulator) admit(j *job, wire wire) (status int, message string) {
	schedule := s.faults.Load()
	parts := []string{j.Prompt}
	messages := j.messages()
	for _, m := range messages {
		parts = append(parts, string(m.Content))
	}
	prompt := strings.Join(parts, " ")
	j.strikes = schedule.striking(0)
	if j.strikes(unknownModel) && j.Model != s.options.Model {
		return http.StatusNotFound, "the model '" + j.Model + "' does not exist"
	}
	j.input = countTokens(prompt) + chatTemplateTokens*len(messages)
	if j.input == 0 {
		j.finishReason = "load"
		return http.StatusOK, ""
	}
	j.strikes = schedule.striking(schedule.requests.Add(1))
	j.streaming = wire.streamsByDefault()
	if j.Stream != nil {
		j.streaming = *j.Stream
	}
	j.output = cmp.Or(max(j.MaxCompletion, 0), max(j.MaxTokens, 0), max(j.MaxOutput, 0), max(j.Options.NumPredict, 0), defaultOutputTokens)
	if j.strikes(earlyStop) {
		j.output = max(1, j.output/2)
		j.finishReason = "stop"
	}
	hash := fnv.New64()
	hash.Write([]byte(prompt))

	s.mu.Lock()
	defer s.mu.Unlock()
	s.truth.Requests++
	switch {
	case j.strikes(errorStatus):
		return http.StatusInternalServerError, "simulated failure"
	case j.output > contextTokens-j.input:
		return http.StatusBadRequest, "the request exceeds the context of 131072 tokens"
	case s.cached[hash.Sum64()]:
		j.cached = j.input - 1
	case len(s.cached) >= maxRemembered:
		clear(s.cached)
	}
	s.cached[hash.Sum64()] = true
	return http.StatusOK, ""
}

func (s *Simulator) reply(w http.ResponseWriter, r *http.Request, wire wire, j *job, received time.Time) {
	flusher := http.NewResponseController(w)
	send := func(docs ...any) bool {
		for _, doc := range docs {
			_, _ = w.Write(wire.frame(j, doc)) // Flush reports the same error
		}
		return flusher.Flush() == nil
	}
	if j.streaming {
		w.Header().Set("Content-Type", wire.contentType())
		send(wire.opening(j)...)
	}

	last, perEvent := j.output, 1
	fails := j.strikes(errorEvent) || j.strikes(brokenStream) || j.strikes(shortStream) || j.strikes(stall)
	if fails {
		last = max(1, last/2)
	}
	if j.strikes(mergedTokens) {
		perEvent = 3
	}
	sent := 0
	s.metrics.begin(j)
	made, charge := s.Batcher.Generate(r.Context(), j.input-j.cached, last, func(n int) bool {
		s.metrics.token(j, n)
		if !j.streaming || n-sent < perEvent && n < last {
			return true
		}
		if sent == 0 {
			s.noteFirstToken(time.Since(received))
		}
		text := strings.Repeat(tokenText, n-sent)
		sent = n
		return send(wire.piece(j, text))
	})
	s.metrics.end(j, made)

	switch {
	case made < last || j.strikes(shortStream): // the client has gone, or the reply just ends
	case j.strikes(brokenStream):
		panic(http.ErrAbortHandler)
	case j.strikes(stall):
		<-r.Context().Done()
	case fails && j.streaming:
		send(wire.failure("simulated failure"))
	case fails:
		writeJSON(w, http.StatusOK, wire.failure("simulated failure"))
	case j.streaming:
		s.noteTokens(j, charge)
		send(wire.closing(j)...)
	default:
		s.noteTokens(j, charge)
		writeJSON(w, http.StatusOK, wire.whole(j, strings.Repeat(tokenText, j.output)))
	}
}

// remember appends to a list, and drops its oldest entry once it is full.
func remember[T any](list []T, latest T) []T {
	if len(list) == maxRemembered {
		list = list[1:]
	}
	return append(list, latest)
}

func (s *Simulator) noteFirstToken(after time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.truth.TTFTMS = remember(s.truth.TTFTMS, after.Seconds()*1000)
}

func (s *Simulator) noteTokens(j *job, charge Charge) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.truth.InputTokens += j.input
	s.truth.OutputTokens += j.output
	s.truth.Charges = remember(s.truth.Charges, Billed{j.input, j.output, charge})
}
