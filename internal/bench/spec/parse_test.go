package spec

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestParseHeaders(t *testing.T) {
	if h, err := ParseHeaders([]string{"x-team:a: b"}, "key\n"); err != nil || h.Get("X-Team") != "a: b" || h.Get("Authorization") != "Bearer key" {
		t.Errorf("got %v, %v", h, err)
	}
	if h, _ := ParseHeaders([]string{"Authorization: Basic x"}, "key"); h.Get("Authorization") != "Basic x" {
		t.Errorf("the key replaced a header: %v", h)
	}
	for _, line := range []string{"Bearer sk-123", "A: sk-123\r\nB: c", "Bad Name: sk-123"} {
		if _, err := ParseHeaders([]string{line}, ""); err == nil || strings.Contains(err.Error(), "sk-123") {
			t.Errorf("%q: got %v; want an error that does not quote it", line, err)
		}
	}
}

func TestParseExtraInputs(t *testing.T) {
	fields, err := ParseExtraInputs([]string{"ignore_eos:True", "seed:12345678901234567890", "stop:a:b", `{"top_p": 0.9, "n": null}`, `ids:[1,2]`, "v:007"})
	got, _ := json.Marshal(fields)
	if want := `{"ids":[1,2],"ignore_eos":true,"n":null,"seed":12345678901234567890,"stop":"a:b","top_p":0.9,"v":"007"}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
	for _, entry := range []string{"temperature", "temperature:", ":1", "{top_p: 1}"} {
		if _, err := ParseExtraInputs([]string{entry}); err == nil {
			t.Errorf("%q was accepted", entry)
		}
	}
}
