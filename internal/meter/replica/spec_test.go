package replica

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/sensor"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]Spec{
		"localhost:8000":                       {URL: "http://localhost:8000"},
		"https://a/stats, gpus=0+1,pod=chat-0": {URL: "https://a/stats", GPUs: []string{"0", "1"}, Pod: "chat-0"},
		"a:1,pod=team/chat-0,model=org/m=2":    {URL: "http://a:1", Namespace: "team", Pod: "chat-0", Model: "org/m=2"},
	} {
		got, err := Parse(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}

func TestParseRefusesAndQuotesNoCredential(t *testing.T) {
	for _, rest := range []string{",gpus=0,1", ",gpus=", ",gpus=0+", ",pod=/a", ",pod=a,pod=b", ",", ",gpu=0", ":x"} {
		_, err := Parse("user:hunter2@a:1" + rest)
		if err == nil {
			t.Fatalf("%q was taken", rest)
		}
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", rest, err)
		}
	}
}

func TestCardsAreNamedByIndexOrUUID(t *testing.T) {
	devices := []sensor.Device{
		{ID: "GPU-aaaa", Index: "0", Kind: sensor.GPU, Host: "one"},
		{ID: "GPU-bbbb", Index: "1", Kind: sensor.GPU, Host: "one"},
		{ID: "GPU-cccc", Index: "0", Kind: sensor.GPU, Host: "two"},
		{ID: "cpu1", Index: "1", Kind: sensor.CPU},
	}
	for names, want := range map[string][]string{"1+GPU-aaaa+1": {"GPU-aaaa", "GPU-bbbb"}, "0": nil, "7": nil} {
		got, err := Spec{URL: "http://a", GPUs: strings.Split(names, "+")}.Cards(devices)
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", names, got, want)
		}
		if (err != nil) != (want == nil) {
			t.Errorf("%s: the error is %v", names, err)
		}
	}
}
