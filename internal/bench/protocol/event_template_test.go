package protocol

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestAnEventLikeTheLastReadsAsIfParsed(t *testing.T) {
	shapes := []string{
		delta(`"content":"%s"`), delta(`"reasoning":"%[1]s","reasoning_content":"%[1]s"`), delta(`"reasoning":"r","content":"%s"`),
		`{"choices":[{"text":"%s"}],"usage":{"completion_tokens":3}}`, `{"id":"%s","choices":[{"text":"x"}]}`,
		`{"choices":[{"text":"a"},{"text":"%s"}]}`, delta(`"tool_calls":[{"function":{"arguments":"%s"}}]`),
	}
	texts := []string{"a", " é", "", `\n`, `\"`, `\ud83d\ude00`, `\`, `\x`, "\t", `a\\`, `\t\/\r`, "\\\n", `","content":"b`, `"},"finish_reason":"abort","x":{"y":"`}
	matched := 0
	testbench.Property(t, func(t *rapid.T) {
		quick, slow := &reader{dialect: openAI{}}, &reader{dialect: openAI{}}
		usual := rapid.SampledFrom(shapes).Draw(t, "usual")
		for range rapid.IntRange(1, 12).Draw(t, "events") {
			shape := rapid.OneOf(rapid.Just(usual), rapid.Just(usual), rapid.SampledFrom(shapes)).Draw(t, "shape")
			event := fmt.Appendf(nil, shape, rapid.OneOf(rapid.Just("tok"), rapid.SampledFrom(texts)).Draw(t, "text"))
			if _, ok := quick.template.match(event); ok {
				matched++
			}
			slow.template = eventTemplate{}
			gotErr, wantErr := quick.event(event), slow.event(event)
			if got, want := fmt.Sprint(gotErr, quick.chunks, quick.Text(), counts(quick.Reply)), fmt.Sprint(wantErr, slow.chunks, slow.Text(), counts(slow.Reply)); got != want {
				t.Fatalf("after %s got %q, want %q", event, got, want)
			}
			if gotErr != nil {
				return
			}
		}
	})
	if matched == 0 {
		t.Error("no event was read by the template")
	}
}

func TestEventsThatComeTogetherReadAsIfEachWereParsed(t *testing.T) {
	const shape = `{"choices":[{"delta":{"content":"%s"}}]}`
	const counted = `data: {"choices":[{"delta":{"reasoning":"%s"}}],"usage":{"completion_tokens":2}}` + "\n\n"
	const plain = "data: " + shape + "\n\n"
	frames := []string{
		"data:" + shape + "\n\n", "data: " + shape + "\r\n\r\n", "data: " + shape + "\r\r", "data: " + shape + "\n",
		"event: error\n" + plain, "event: ping\n" + plain, ": %s\n\n", "data: " + shape + "x\n\n",
		"data: {\ndata: " + shape[1:] + "\n\n", "data: {\n" + shape[1:] + "\n\n",
	}
	texts := []string{"", " é", `\n`, `\"`, `\\`, `\u00e9`, `\`, "\n\n", strings.Repeat("long", 2000)}
	testbench.Property(t, func(t *rapid.T) {
		usual := rapid.SampledFrom([]string{plain, counted}).Draw(t, "usual")
		var quickText, slowText string
		for i := range rapid.IntRange(1, 12).Draw(t, "events") {
			frame := rapid.OneOf(rapid.Just(usual), rapid.Just(usual), rapid.SampledFrom(frames)).Draw(t, "frame")
			text := rapid.OneOf(rapid.Just("tok"), rapid.SampledFrom(texts)).Draw(t, "text")
			quickText += fmt.Sprintf(frame, text)
			// No event fits the template of another if each has a field of its own.
			slowText += fmt.Sprintf(strings.Replace(frame, `"choices"`, fmt.Sprintf(`"n":%d,"choices"`, i), 1), text)
		}
		read := func(body io.Reader) string {
			r := &reader{dialect: openAI{}, body: body}
			err, _, _ := strings.Cut(fmt.Sprint(r.readStream()), "{")
			a := r.arrivals
			return fmt.Sprintln(err, r.chunks, r.textRunes, a.thoughts, a.counted, a.countedSum, a.chunksAtCount, r.SecondToken.IsZero(), r.Text())
		}
		got := read(&pieces{t, quickText})
		want := read(strings.NewReader(slowText))
		if got != want {
			t.Fatalf("from %q got %s, want %s", quickText, got, want)
		}
	})
}

func TestAnEndlessStreamEndsAtTheLimit(t *testing.T) {
	testbench.Costly(t)
	for _, piece := range []string{sse(delta(`"content":"` + strings.Repeat("x", 1000) + `"`)), ": " + strings.Repeat("ping", 250) + "\n\n"} {
		c := clientOf(t, Target{Type: "chat", Streaming: true}, func(w http.ResponseWriter, _ *http.Request) {
			for many, err := strings.Repeat(piece, 100), error(nil); err == nil; {
				_, err = io.WriteString(w, many)
			}
		})
		if r := c.Send(t.Context(), c.NewRequest(Prompt{Texts: []string{"hi"}})); r.Err == nil || !strings.Contains(r.Err.Error(), "over 256 MiB for one request") {
			t.Errorf("got %v", r.Err)
		}
	}
}
