package protocol

import (
	"fmt"
	"strings"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
	"github.com/wattmark/wattmark/internal/notice/setting"
)

// Able is what an endpoint type can do.
type Able struct {
	Generates   bool // it makes text, whose length can be set
	Streams     bool
	Batches     bool // it takes several texts in a request
	Images      bool
	Audio       bool
	Turns       bool // it takes the earlier turns of a conversation
	NeedsImages bool // it takes images, and no text
	Ranks       bool // its texts are a query and passages
	CountsInput bool // its replies usually give the input's tokens
}

// An endpointType is one value of --endpoint-type.
type endpointType struct {
	name    string
	port    int
	able    Able
	dialect func(Target) (dialect, error)
}

func endpointTypes() []endpointType {
	always := func(d dialect) func(Target) (dialect, error) {
		return func(Target) (dialect, error) { return d, nil }
	}
	chat := Able{Generates: true, Streams: true, Images: true, Audio: true, Turns: true, CountsInput: true}
	chatWithoutAudio := Able{Generates: true, Streams: true, Images: true, Turns: true, CountsInput: true}
	triton := Able{Generates: true, Streams: true, CountsInput: true}
	return []endpointType{
		{"chat", 8000, chat, always(openAI{chat: true})},
		{"completions", 8000, Able{Generates: true, Streams: true, Batches: true, CountsInput: true}, always(openAI{})},
		{"responses", 8000, chatWithoutAudio, always(responses{})},
		{"messages", 8000, chatWithoutAudio, newAnthropic},
		{"embeddings", 8000, Able{Batches: true, CountsInput: true}, always(embeddings{})},
		{"rankings", 8000, Able{Batches: true, Ranks: true}, newRankings},
		{"multimodal", 8000, chat, always(openAI{chat: true, parts: true})},
		{"vision", 8000, chat, always(openAI{chat: true, parts: true})},
		{"nvclip", 8000, Able{Batches: true, Images: true}, always(embeddings{})},
		{"image_retrieval", 8000, Able{Images: true, NeedsImages: true}, always(imageRetrieval{})},
		{"huggingface_generate", 8000, Able{Generates: true, Streams: true, Images: true, CountsInput: true}, newTGI},
		{"generate", 8000, triton, newGenerate},
		{"kserve", 8001, triton, newKServe},
		{"ollama", 11434, chatWithoutAudio, newOllama},
	}
}

func typeNamed(name string) (endpointType, error) {
	for _, e := range endpointTypes() {
		if e.name == name {
			return e, nil
		}
	}
	err := notice.Errorf("%s %q is not supported", runsetting.EndpointType, name)
	switch name {
	case "template":
		err = err.Fix("use the type nearest to your API, with %s for its route and %s to add or remove fields", runsetting.Route, runsetting.ExtraInputs)
	case "dynamic_grpc":
		err = err.Fix("use kserve, which speaks Triton's gRPC API")
	case "tensorrtllm_engine":
		err = err.Fix("serve the engine with Triton and use kserve with %s", runsetting.Backend.To(tensorRTLLM))
		err = err.Fix("serve it with trtllm-serve and use completions")
	default:
		err = err.Fix("use one of %s", strings.Join(Types(), ", "))
	}
	return endpointType{}, err
}

func dialectFor(t Target) (dialect, error) {
	e, err := typeNamed(t.Type)
	if err != nil {
		return nil, err
	}
	if err := e.able.check(t); err != nil {
		return nil, err
	}
	return e.dialect(t)
}

// Types lists the endpoint types. vision is the old name of multimodal.
func Types() (names []string) {
	for _, e := range endpointTypes() {
		names = append(names, e.name)
	}
	return names
}

// Abilities says what an endpoint type can do, or what to use in its place.
func Abilities(endpointType string) (Able, error) {
	e, err := typeNamed(endpointType)
	return e.able, err
}

// DefaultURL is where a server of the endpoint type listens unless told otherwise.
func DefaultURL(endpointType string) string {
	e, err := typeNamed(endpointType)
	if err != nil {
		e.port = 8000
	}
	return fmt.Sprint("http://localhost:", e.port)
}

// check refuses a target that asks what the type cannot do.
func (a Able) check(t Target) error {
	switch {
	case t.Streaming && !a.Streams:
		return notice.Errorf("%s cannot be honoured, as %s generates nothing", setting.Streaming, runsetting.EndpointType.To(t.Type)).Fix("drop it")
	case t.ExactOutput && !a.Generates:
		return notice.Errorf("%s cannot be honoured, as %s generates nothing", setting.ExactOutput, runsetting.EndpointType.To(t.Type)).Fix("drop it")
	}
	return nil
}

func noExactOutput(reason string) error {
	return notice.Errorf("%s cannot be honoured, as %s", setting.ExactOutput, reason).Fix("drop it")
}

// misfit says what is wrong with a prompt for the type, if anything.
func (a Able) misfit(p Prompt, names notice.Names) string {
	switch {
	case len(p.Texts) > 1 && !a.Batches && !a.NeedsImages:
		return names.Sprintf("takes one text in a request; drop %s, or use completions", runsetting.TextBatch)
	case len(p.Images) > 0 && !a.Images:
		return "takes no images; leave them out, or use multimodal"
	case len(p.Audio) > 0 && !a.Audio:
		return "takes no audio; leave it out, or use multimodal"
	case len(p.History)+len(p.Messages) > 0 && !a.Turns:
		return "takes no earlier turns; use chat for conversations"
	case len(p.Images) == 0 && a.NeedsImages:
		return names.Sprintf("needs an image in each request; give %s and %s, or images in %s", runsetting.ImageWidth, runsetting.ImageHeight, runsetting.InputFile)
	case len(p.Texts) < 2 && a.Ranks:
		return names.Sprintf("needs a query and at least one passage in each request; give both in %s", runsetting.InputFile)
	}
	return ""
}
