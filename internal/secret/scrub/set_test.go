package scrub

import (
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/secret"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

const key = "Zq7madeupKEY0123456789"

func TestScrub(t *testing.T) {
	var s Set
	s.Add("Bearer sk-a/b+c")
	s.Add("1")
	u, _ := url.Parse("http://me:hunter22@host/v1?key=q-secret")
	s.AddURL(u)
	s.AddFields(map[string]any{"auth": map[string]any{"id": "nested-secret"}, "user": "someone"})
	got := s.Scrub(`Bearer sk-a/b+c, sk-a%2Fb%2Bc, sk-a\/b\u002bc, sk-a&#47;b+c, hunter22, bWU6aHVudGVyMjI=, q-secret, nested-secret; 1 Bearer someone`)
	if want := strings.Repeat(secret.Mask+", ", 7) + secret.Mask + "; 1 Bearer someone"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAQueryThatIsOnlyAKeyIsHidden(t *testing.T) {
	const raw = "http://host/metrics?sk-secret&version=1"
	var s Set
	u, _ := url.Parse(raw)
	s.AddURL(u)
	for _, got := range []string{secret.URL(raw), s.Scrub(raw)} {
		if strings.Contains(got, "sk-secret") || !strings.Contains(got, "version") {
			t.Errorf("got %q", got)
		}
	}
}

func TestScrubFindsPartsOfASecret(t *testing.T) {
	var s Set
	s.Add(`theme=dark; session="c00kie%2Fvalue"`)
	s.Add("Basic bWU6aHVudGVyMjI=")
	s.Add(key)
	s.AddEnvironment([]string{"AWS_SECRET_ACCESS_KEY=from-aws", "HTTPS_PROXY=http://me:of-proxy@host", "ODD=Ab1Ab2Ab3Ab4Ab5Ab6", "IMPLICIT_TOKEN=false", "HOME=/home/me"})
	for text, want := range map[string]string{
		"session c00kie/value has expired":     "session REDACTED has expired",
		"wrong password hunter22":              "wrong password REDACTED",
		"no key " + key[:18] + "...":           "no key REDACTED...",
		"from-aws of-proxy Ab1Ab2Ab3Ab4Ab5Ab6": "REDACTED REDACTED REDACTED",
		"false in /home/me":                    "false in /home/me",
	} {
		if got := s.Scrub(text); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}

func FuzzScrub(f *testing.F) {
	for _, text := range []string{"http://me:hunter2@host/v1?token=x", `{\"password\": \"hunter2\"}`, "Cookie: theme=dark; id=hunter2", "sk-proj-" + key} {
		f.Add(text, "a prompt with some words")
	}
	f.Fuzz(func(t *testing.T, text, prompt string) {
		var s Set
		s.Add(key)
		s.AddText(prompt)
		got := WithoutQuotes(s.Scrub(text+" "+key), []string{prompt})
		if strings.Contains(got, key) {
			t.Errorf("the key is in %q", got)
		}
	})
}

func TestTheQuickLookMissesNoLabel(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		pattern := rapid.SampledFrom(labelledContent).Draw(t, "pattern")
		labelled := rapid.StringMatching(pattern.String()).Draw(t, "text")
		if !strings.ContainsAny(labelled, openers) {
			t.Fatalf("%q has no opener", labelled)
		}
	})
}

func TestTheQuickLookMissesNoPartOfASecret(t *testing.T) {
	var s Set
	s.Add(key)
	testbench.Property(t, func(t *rapid.T) {
		from := rapid.IntRange(0, 10).Draw(t, "from")
		at := rapid.IntRange(from, len(key)).Draw(t, "break")
		between := rapid.StringMatching(`[ .-]{0,2}|\\n|%20|x`).Draw(t, "between")
		text := rapid.String().Draw(t, "before") + key[from:at] + between + strings.ToUpper(key[at:])
		f := newFinder(text)
		f.findPassages(lettersOf(key))
		if got := s.maskParts(text); got != f.masked() {
			t.Fatalf("%q became %q, want %q", text, got, f.masked())
		}
	})
}

// A client scrubs the model's name and the reason for finishing of every reply.
func BenchmarkScrubbingAReply(b *testing.B) {
	b.ReportAllocs()
	var s Set
	s.Add("Bearer " + key)
	for b.Loop() {
		s.Scrub("meta-llama/Meta-Llama-3.1-8B-Instruct")
		s.Scrub("length")
	}
}
