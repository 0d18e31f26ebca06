package scrub

import (
	"testing"
)

func TestWithoutQuotes(t *testing.T) {
	prompts := []string{"Account 4711 of Zoë is overdrawn,\nso call 555 0100 about the context.", "患者的诊断结果是阳性", "my pin"}
	for text, want := range map[string]string{
		"bad input: Account 4711 of Zoë is overdrawn,\nso call":      "bad input: REDACTED,\nREDACTED",
		`bad input: "account 4711 of zo\u00eb is overdrawn,\nso ca"`: `bad input: "REDACTED"`,
		`b'of Zo\xc3\xab is overdrawn'`:                              "b'REDACTED'",
		"GET /?q=is%20overdrawn%2C%0Aso%20call":                      "GET /?q=REDACTED",
		"got 'Account 47...he context.' for a list":                  "got 'REDACTED.' for a list",
		"the word 'overdrawn' is banned":                             "the word 'REDACTED' is banned",
		"it has a telephone number, 555-0100":                        "it has a telephone number, REDACTED",
		"near account 4711":                                          "near REDACTED",
		"cannot read 诊断结果是":                                          "cannot read REDACTED",
		"refused: My PIN":                                            "refused: REDACTED",
		`it begins {"delta":{"content":"a reply, cut`:                `it begins {"delta":{"content":"REDACTED`,
		"prompt_token_ids=[12, 7, 993, 4]":                           "prompt_token_ids=[REDACTED]",

		"the request (4096 tokens) exceeds the context size; see 'n_ctx'": "the request (4096 tokens) exceeds the context size; see 'n_ctx'",
		"dummy pinned memory": "dummy pinned memory",
	} {
		if got := WithoutQuotes(new(Set).Scrub(text), prompts); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
