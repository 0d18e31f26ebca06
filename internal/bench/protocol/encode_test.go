package protocol

import (
	"encoding/json"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestABodyIsWhatMarshalWouldWrite(t *testing.T) {
	oddByte := rapid.Custom(func(t *rapid.T) string {
		plain := rapid.StringMatching(`[ -!a-z~]{0,20}`)
		return plain.Draw(t, "before") + string([]byte{rapid.Byte().Draw(t, "odd")}) + plain.Draw(t, "after")
	})
	text := rapid.OneOf(oddByte, rapid.String(), rapid.StringMatching(`[a-z ]{300}`))
	var value *rapid.Generator[any]
	inner := rapid.Deferred(func() *rapid.Generator[any] { return value })
	message := rapid.Custom(func(t *rapid.T) chatMessage {
		return chatMessage{Content: inner.Draw(t, "content"), Images: rapid.SliceOfN(text, 0, 1).Draw(t, "images"), Role: text.Draw(t, "role")}
	})
	others := rapid.SampledFrom([]any{nil, 0.5, json.Number("1e3"), json.RawMessage(`{ "a": 1 }`), []any(nil), map[string]any(nil)})
	value = rapid.OneOf(
		text.AsAny(), rapid.Bool().AsAny(), rapid.Int().AsAny(), others, message.AsAny(),
		rapid.SliceOfN(inner, 0, 2).AsAny(), rapid.MapOfN(text, inner, 0, 2).AsAny(),
	)
	testbench.Property(t, func(t *rapid.T) {
		body := rapid.MapOfN(text, value, 0, 20).Draw(t, "body")
		want, err := json.Marshal(body)
		if err != nil {
			t.Fatal(err)
		}
		got := encode(body)
		if string(got) != string(want) {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
	if reflect.TypeFor[chatMessage]().NumField() != 3 {
		t.Error("chatMessage has a field that neither appendJSON nor this test knows")
	}
}
