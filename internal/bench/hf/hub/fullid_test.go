package hub

import (
	"io"
	"net/http"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestABareNameIsResolvedOnceAndThenNeedsNoNetwork(t *testing.T) {
	c := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/models/old" {
			http.Redirect(w, r, "/api/models/org/new", http.StatusTemporaryRedirect)
			return
		}
		io.WriteString(w, `{"id": "org/new"}`)
	})
	for _, c.Offline = range []bool{false, true} {
		for name, want := range map[string]string{"old": "org/new", "o/m": "o/m", "/models/m": "/models/m"} {
			got, err := c.FullID(t.Context(), name)
			testbench.Must(t, err)
			if got != want {
				t.Errorf("%s is %s, want %s", name, got, want)
			}
		}
	}
}

func TestAFullNameThatIsNoNameIsRefused(t *testing.T) {
	c := clientOf(t, func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, `{"id": "--help"}`) })
	got, err := c.FullID(t.Context(), "old")
	if err == nil {
		t.Errorf("got %q", got)
	}
}
