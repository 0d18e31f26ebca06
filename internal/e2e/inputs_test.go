//go:build unix

package e2e

import (
	"slices"
	"strings"
	"testing"
)

func TestAPromptFileGivesEachReplyItsLength(t *testing.T) {
	t.Parallel()
	file := fileOf(t, "in.jsonl", `{"text": "one", "output_length": 5}`, `{"text": "two", "output_length": 9}`)
	tr := try(t, "--request-count 2 --output-tokens-mean-deterministic --input-file "+file)
	if got := tr.each("max_tokens"); !slices.Equal(got, []string{"5", "9"}) {
		t.Errorf("got lengths %v", got)
	}

	refused := profile(t, nil, newSpy(t, nil).url, "--sensor none --endpoint-type completions -b 2 --input-file "+file).wait(2)
	if !strings.Contains(refused.stderr.String(), "a batch has one for all its texts") {
		t.Errorf("in a batch: got %s", &refused.stderr)
	}
}

func TestPerfAnalyzersFlagsAfterTheDashesAreHonoured(t *testing.T) {
	t.Parallel()
	tr := try(t, "-m m --endpoint-type chat -- -H Accept:text/plain --max-threads 4 -HX-Team:a=b --request-count=3")
	got := []string{tr.last.Header.Get("Accept"), tr.last.Header.Get("X-Team")}
	if !slices.Equal(got, []string{"text/plain", "a=b"}) {
		t.Errorf("got headers %q", got)
	}
	if len(tr.bodies) != 3 {
		t.Errorf("got %d requests", len(tr.bodies))
	}
}
