package testbench

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

// Other tests pass when the browser hears nothing, so it must be able to hear.
func TestTheBrowserHearsRequestsAndErrors(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			http.NotFound(w, r)
			return
		}
		io.WriteString(w, `<!doctype html><img src="/absent.png"><svg><path d="M NaN"/></svg><a download="a.txt" href="data:,saved">save</a>
			<script>console.error("said"); throw new Error("thrown")</script>`)
	}))
	defer server.Close()
	b := Chromium(t)
	b.Open(server.URL)
	requests, errors := b.Heard()
	if !slices.Contains(requests, server.URL+"/absent.png") {
		t.Errorf("it heard of %q", requests)
	}
	for _, want := range []string{"said", "thrown", "404", "attribute d"} {
		if !strings.Contains(strings.Join(errors, "\n"), want) {
			t.Errorf("%q is not among %q", want, errors)
		}
	}
	if name, content := b.Download("a"); name != "a.txt" || content != "saved" {
		t.Errorf("it saved %q as %q", content, name)
	}
	if b.See(Dark); b.Eval(`matchMedia("(prefers-color-scheme: dark)").matches`) != "true" {
		t.Error("the page is not dark")
	}
}
