package engine

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ollama is given a server of its own, so that nothing else is loaded beside the model.
// engine_params named OLLAMA_… are that server's environment, and the rest are options.
func ollama() Engine {
	off := filtersOff(0)
	off["presence_penalty"] = 0.0 // some models of its library set these
	off["frequency_penalty"] = 0.0
	return Engine{
		Name:         "ollama",
		Program:      "ollama",
		Install:      "install Ollama, and put ollama on PATH",
		Image:        "ollama/ollama:0.24.0",
		SampleModel:  "qwen2.5:0.5b-instruct-fp16",
		OwnStore:     true,
		Unknown:      ollamaUnknown,
		Context:      ollamaRoom,
		Sampler:      Sampler{Off: off, InParams: true},
		EndsEarly:    true,
		CannotCount:  true,
		ModelFile:    ollamaModelFile,
		SlotsParam:   "OLLAMA_NUM_PARALLEL",
		Server:       ollamaServer,
		ReadyPath:    "/api/version",
		Load:         ollamaLoad,
		EndpointType: "ollama",
		Request:      inLlamaTerms,
		Fields:       ollamaFields,
	}
}

func ollamaUnknown(params, sampling map[string]any) []string {
	const known = `format frequency_penalty keep_alive logprobs main_gpu max_tokens min_p n num_batch num_ctx num_gpu num_keep num_predict num_thread
		options presence_penalty raw repeat_last_n repeat_penalty repetition_penalty seed shift stop suffix system temperature template think
		top_k top_logprobs top_p truncate typical_p use_mmap`
	unknown := slices.DeleteFunc(notAmong(params, known), isOllamaVariable)
	return append(unknown, notAmong(sampling, known)...)
}

// ollamaRoom matters the more, as it cuts a prompt that does not fit, and says nothing to its client.
func ollamaRoom(params map[string]any, modelContext int) Room {
	const leastDefault = 4096
	room := roomSetBy("num_ctx")(params, 0)
	if room.Tokens == 0 {
		room = roomSetBy("OLLAMA_CONTEXT_LENGTH")(params, 0)
	}
	if room.Tokens == 0 {
		room = Room{Tokens: leastDefault, Source: "on a small card", Fix: ", or give ollama.engine_params.num_ctx", Guessed: true}
	}
	if modelContext > 0 && modelContext <= room.Tokens {
		return modelsRoom(params, modelContext)
	}
	return room
}

func ollamaFields(s Spec) map[string]any {
	// Raw, as the other engines get their prompts: with no chat template.
	fields := map[string]any{"raw": true, "keep_alive": -1, "seed": s.Seed}
	for name, v := range s.Params {
		if !isOllamaVariable(name) {
			fields[name] = v
		}
	}
	return fields
}

func isOllamaVariable(name string) bool { return strings.HasPrefix(strings.ToUpper(name), "OLLAMA_") }

func ollamaServer(s Spec) (Launch, error) {
	l := Launch{Args: []string{"ollama", "serve"}, Env: map[string]string{"OLLAMA_NO_CLOUD": "1"}}
	// A file is copied into a store, which must not be the user's own.
	if s.InImage || filepath.IsAbs(s.Model) {
		l.Env["OLLAMA_MODELS"] = filepath.Join(s.CacheDir, "models")
	} else {
		l.Env["OLLAMA_NOPRUNE"] = "1" // or it would delete what the user's own server is still pulling
	}
	if s.InImage {
		l.Env["HOME"] = s.CacheDir // for the key that it makes
	}
	for name, v := range s.Params {
		if strings.EqualFold(name, "OLLAMA_HOST") {
			return l, fmt.Errorf("engine_params cannot set %s, which wattmark chooses; remove it, or for a server of your own use engine: endpoint", name)
		}
		if isOllamaVariable(name) {
			l.Env[strings.ToUpper(name)] = word(v)
		}
	}
	l.Env["OLLAMA_HOST"] = net.JoinHostPort(s.Host, strconv.Itoa(s.Port))
	return l, nil
}

// ollamaLoad has the server pull a model that it lacks, or take in a GGUF file.
func ollamaLoad(ctx context.Context, url string, s Spec) (name string, err error) {
	ask := func(route string, fields map[string]any) error {
		body, _ := json.Marshal(fields) // it holds only text
		return post(ctx, url+route, bytes.NewReader(body))
	}
	if !filepath.IsAbs(s.Model) {
		if ask("/api/show", map[string]any{"model": s.Model}) != nil {
			if err := ask("/api/pull", map[string]any{"model": s.Model, "stream": false}); err != nil {
				return "", fmt.Errorf("its store lacks %s, which cannot be pulled (%w); check the name, or point OLLAMA_MODELS at a store that has it", s.Model, err)
			}
		}
		return s.Model, nil
	}
	file, err := os.Open(s.Model)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	size, err := io.Copy(sum, file)
	if err != nil {
		return "", fmt.Errorf("%w; give Ollama one GGUF file, or one of its own models' names", err)
	}
	digest := fmt.Sprintf("sha256:%x", sum.Sum(nil))
	name = "file-" + digest[7:19]
	if ask("/api/show", map[string]any{"model": name}) == nil {
		return name, nil
	}
	err = post(ctx, url+"/api/blobs/"+digest, io.NewSectionReader(file, 0, size))
	if err == nil {
		err = ask("/api/create", map[string]any{"model": name, "files": map[string]string{"model.gguf": digest}, "stream": false})
	}
	if err != nil {
		return "", fmt.Errorf("it did not take %s (%w); check that it is a whole GGUF file", s.Model, err)
	}
	return name, nil
}

// modelfileSource is the line of a Modelfile that names the weights.
var modelfileSource = regexp.MustCompile(`(?m)^FROM (.+)$`)

// ollamaModelFile gives a path that holds here too, as a container has its store where the host does.
func ollamaModelFile(ctx context.Context, url, name string) (string, error) {
	body, _ := json.Marshal(map[string]string{"model": name}) // it holds only text
	page, err := call(ctx, http.MethodPost, url+"/api/show", bytes.NewReader(body))
	if err != nil {
		return "", fmt.Errorf("it does not describe %s (%w)", name, err)
	}
	source := modelfileSource.FindStringSubmatch(page.Get("modelfile").Str)
	if source == nil {
		return "", fmt.Errorf("it names no file for %s", name)
	}
	return source[1], nil
}

func post(ctx context.Context, url string, body io.Reader) error {
	_, err := call(ctx, http.MethodPost, url, body)
	return err
}
