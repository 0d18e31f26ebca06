package hub

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// recordWaits has c wait for nothing, and note the seconds that it would have.
func recordWaits(c *Client) *[]float64 {
	var waits []float64
	c.after = func(wait time.Duration) <-chan time.Time {
		waits = append(waits, wait.Seconds())
		return time.After(0)
	}
	return &waits
}

// failing answers the first requests with fault, and the rest with next.
func failing(times int32, fault, next http.HandlerFunc) http.HandlerFunc {
	var requests atomic.Int32
	return func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) <= times {
			fault(w, r)
		} else {
			next(w, r)
		}
	}
}

func status(code int, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(code)
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func TestPassingFaultsAreRetriedAsTheHubsOwnClientDoes(t *testing.T) {
	for name, test := range map[string]struct {
		fault     http.HandlerFunc
		times     int32
		wantWaits []float64
		wantError bool
	}{
		"a server error":      {status(503), 5, []float64{1, 2, 4, 8, 8}, false},
		"too many of them":    {status(502), 6, []float64{1, 2, 4, 8, 8}, true},
		"a timeout":           {status(408), 1, []float64{1}, false},
		"a hang-up":           {hangUp, 2, []float64{1, 2}, false},
		"a bare 429":          {status(429), 2, []float64{1, 2}, false},
		"Retry-After":         {status(503, "Retry-After", "30"), 1, []float64{31}, false},
		"a quota used up":     {status(429, "RateLimit", `"api";r=0;t=55`, "Retry-After", "3"), 1, []float64{56}, false},
		"a quota not used up": {status(429, "RateLimit", `"api";r=10;t=55`), 1, []float64{1}, false},
		"a wait of a day":     {status(429, "Retry-After", "86400"), 1, nil, true},
		"a refusal":           {status(403), 1, nil, true},
	} {
		for stage, handler := range map[string]http.HandlerFunc{
			"listing":  failing(test.times, test.fault, listing(serve, "m.gguf")),
			"download": listing(failing(test.times, test.fault, serve), "m.gguf"),
		} {
			c := clientOf(t, handler)
			waits := recordWaits(c)
			_, err := c.FetchModel(t.Context(), "o/m", "")
			if (err != nil) != test.wantError {
				t.Errorf("%s in the %s: got the error %v", name, stage, err)
			}
			if !slices.Equal(*waits, test.wantWaits) {
				t.Errorf("%s in the %s: waited %v s, want %v", name, stage, *waits, test.wantWaits)
			}
		}
	}
}

func TestRetryAfterMayBeADate(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	response := &http.Response{Header: http.Header{"Retry-After": {"Thu, 01 Jan 2026 00:00:20 GMT"}}}
	if got := askedWait(response, now); got != 21*time.Second {
		t.Errorf("got %s", got)
	}
}

func TestAHubThatIsOutOfReachIsNotWaitedFor(t *testing.T) {
	gone := httptest.NewServer(nil)
	gone.Close()
	c := clientOf(t, serve)
	c.endpoint = gone.URL
	waits := recordWaits(c)
	wantError(t, c, "check the network")
	if len(*waits) > 0 {
		t.Errorf("waited %v s", *waits)
	}
}

func TestAWaitIsAnnouncedAndCanBeCancelled(t *testing.T) {
	c := clientOf(t, status(429, "Retry-After", "200"))
	c.after = time.After
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var said string
	c.Retrying = func(message string) {
		said = message
		cancel()
	}
	_, err := c.FetchModel(ctx, "o/m", "")
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if want := "Fetching the model o/m@main: the hub answered HTTP 429. Retry 1 of 5 in 3m21s"; said != want {
		t.Errorf("said %q, want %q", said, want)
	}
}

// breakOff sends the next few bytes of m.gguf, and then ends the connection.
func breakOff(bytes int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var from int
		_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &from)
		rest := contentOf("m.gguf")[from:]
		w.Header().Set("Content-Length", fmt.Sprint(len(rest)))
		w.WriteHeader(http.StatusPartialContent)
		io.WriteString(w, rest[:min(bytes, len(rest))])
	}
}

func wantContent(t *testing.T, c *Client) {
	t.Helper()
	path, err := c.FetchModel(t.Context(), "o/m", "")
	testbench.Must(t, err)
	got, err := os.ReadFile(path)
	testbench.Must(t, err)
	if string(got) != contentOf("m.gguf") {
		t.Errorf("got %q", got)
	}
	blobs, _ := filepath.Glob(filepath.Join(c.Cache, "models--o--m", "blobs", "*"))
	if len(blobs) != 1 {
		t.Errorf("the blobs are %q", blobs)
	}
}

func TestADownloadGoesOnForAsLongAsItAdvances(t *testing.T) {
	wantContent(t, clientOf(t, listing(breakOff(1), "m.gguf")))
}

func TestALaterRunResumesADownloadThatFailed(t *testing.T) {
	for name, test := range map[string]struct {
		left       string
		wantRanges []string
	}{
		"as it was left": {"", []string{"bytes=7-"}},
		"whole":          {contentOf("m.gguf"), nil},
		"damaged":        {"THE CON", []string{"bytes=7-", ""}},
		"too long":       {strings.Repeat("x", 99), []string{""}},
	} {
		var ranges []string
		healthy := func(w http.ResponseWriter, r *http.Request) {
			ranges = append(ranges, r.Header.Get("Range"))
			serve(w, r)
		}
		c := clientOf(t, listing(failing(1, breakOff(7), failing(maxRetries, status(503), healthy)), "m.gguf"))
		if _, err := c.FetchModel(t.Context(), "o/m", ""); err == nil {
			t.Fatal("the first download did not fail")
		}
		left, _ := filepath.Glob(filepath.Join(c.Cache, "models--o--m", "blobs", "*"+incomplete))
		if len(left) != 1 {
			t.Fatalf("it left %q", left)
		}
		if test.left != "" {
			testbench.Must(t, os.WriteFile(left[0], []byte(test.left), 0o600))
		}
		wantContent(t, c)
		if !slices.Equal(ranges, test.wantRanges) {
			t.Errorf("%s: asked for %q, want %q", name, ranges, test.wantRanges)
		}
	}
}

func TestAMirrorsFilesAreCheckedAgainstItsTree(t *testing.T) {
	mirror := func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.Contains(r.URL.Path, "/revision/"):
			fmt.Fprintf(w, `{"sha": %q, "siblings": [{"rfilename": "m.gguf"}]}`, commit)
		case r.URL.Query().Has("cursor"):
			fmt.Fprintf(w, `[{"type": "file", "path": "m.gguf", "size": 21, "oid": %q, "lfs": {"oid": %q}}]`, commit, strings.Repeat("a", 64))
		case strings.Contains(r.URL.Path, "/tree/"):
			w.Header().Set("Link", `<http://127.0.0.1:1/api/models/o/m/tree/main?recursive=true&cursor=x>; rel="next"`)
			io.WriteString(w, `[{"type": "directory", "path": "other.gguf"}]`)
		default:
			serve(w, r)
		}
	}
	wantError(t, clientOf(t, mirror), "arrived damaged")
}

func TestTimeoutsFollowTheEnvironment(t *testing.T) {
	env := map[string]string{"HF_HUB_ETAG_TIMEOUT": "1500000000", "HF_HUB_DOWNLOAD_TIMEOUT": "300"}
	c := New(func(name string) string { return env[name] })
	if got := [2]float64{c.answerWait.Seconds(), c.stallWait.Seconds()}; got != [2]float64{1.5e9, 300} {
		t.Errorf("got %v s", got)
	}
}

func FuzzListing(f *testing.F) {
	f.Add(`{"sha": "` + commit + `", "siblings": [{"rfilename": "a/b", "blobId": "` + commit + `"}]}`)
	f.Add(`[{"type": "file", "path": "a/b", "oid": "` + commit + `", "lfs": {"oid": "*"}}]`)
	f.Fuzz(func(t *testing.T, page string) {
		files, problem := parseTree([]byte(page))
		if problem != "" {
			files = nil
		}
		if listing, _ := parseListing([]byte(page)); listing != nil {
			files = listing.Files
		}
		for _, file := range files {
			if !filepath.IsLocal(file.Name) || strings.ContainsAny(file.checksum(), `./\`) {
				t.Errorf("%+v would leave the cache", file)
			}
		}
	})
}
