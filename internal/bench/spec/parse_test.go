package spec

import (
	"encoding/json"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestParseHeaders(t *testing.T) {
	h, err := ParseHeaders("-H", []string{"x-team:a: b"})
	testbench.Must(t, err)
	testbench.Must(t, Authorize(h, "key\n"))
	testbench.Must(t, Authorize(h, "one that comes after a header"))
	if want := (http.Header{"X-Team": {"a: b"}, "Authorization": {"Bearer key"}}); !reflect.DeepEqual(h, want) {
		t.Errorf("got %v, want %v", h, want)
	}
	for _, line := range []string{"Bearer sk-123", "A: sk-123\r\nB: c", "Bad Name: sk-123"} {
		if _, err := ParseHeaders("-H", []string{line}); err == nil || strings.Contains(err.Error(), "sk-123") {
			t.Errorf("%q: got %v; want an error that does not quote it", line, err)
		}
	}
}

func TestParseExtraInputs(t *testing.T) {
	fields, err := ParseExtraInputs("--extra-inputs", []string{"ignore_eos:True", "seed:12345678901234567890", "stop:a:b", `{"top_p": 0.9, "n": null}`, `ids:[1,2]`, "v:007"})
	got, _ := json.Marshal(fields)
	if want := `{"ids":[1,2],"ignore_eos":true,"n":null,"seed":12345678901234567890,"stop":"a:b","top_p":0.9,"v":"007"}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
	for _, entry := range []string{"temperature", "temperature:", ":1", "{top_p: 1}"} {
		if _, err := ParseExtraInputs("--extra-inputs", []string{entry}); err == nil {
			t.Errorf("%q was accepted", entry)
		}
	}
}
