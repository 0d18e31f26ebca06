//go:build unix && browser

package e2e

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A tab is one of a real, headless Chromium. It records what its pages ask for
// and complain of.
type tab struct {
	t   testing.TB
	ctx context.Context

	mu               sync.Mutex
	requests, errors []string
}

// chromium starts the browser that WATTMARK_TEST_CHROMIUM names, or else the one on PATH,
// until the test ends. It can reach files and 127.0.0.1, and nothing else.
func chromium(t testing.TB) *tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], // these turn off background networking and sync
		chromedp.ExecPath(testbench.Program(t, cmp.Or(os.Getenv("WATTMARK_TEST_CHROMIUM"), "chromium"))),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // as root it does not start otherwise
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.DisableGPU, chromedp.WindowSize(1200, 900), chromedp.StartTimeout(time.Minute))
	// Not the test's context, which ends before the browser could be asked to close.
	ctx, expire := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, kill := chromedp.NewExecAllocator(ctx, options...)
	ctx, _ = chromedp.NewContext(ctx, chromedp.WithErrorf(func(string, ...any) {})) // it reports events newer than itself
	t.Cleanup(func() {
		_ = chromedp.Cancel(ctx) // if it will not close, it is killed
		kill()
		expire()
	})
	b := &tab{t: t, ctx: ctx}
	b.Run()
	testbench.Must(t, chromedp.Listen(ctx, b.hear))
	return b
}

func (b *tab) hear(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if to := e.Request.URL; !strings.HasPrefix(to, "data:") && !strings.HasPrefix(to, "blob:") {
			b.requests = append(b.requests, to)
		}
	case *network.EventWebSocketCreated:
		b.requests = append(b.requests, e.URL)
	case *runtime.EventExceptionThrown:
		b.errors = append(b.errors, e.ExceptionDetails.Text+" "+cmp.Or(e.ExceptionDetails.Exception, &runtime.RemoteObject{}).Description)
	case *runtime.EventConsoleAPICalled:
		if e.Type == "error" || e.Type == "warning" || e.Type == "assert" {
			words := []string{"console." + string(e.Type)}
			for _, arg := range e.Args {
				words = append(words, cmp.Or(string(arg.Value), arg.Description))
			}
			b.errors = append(b.errors, strings.Join(words, " "))
		}
	case *log.EventEntryAdded: // failed loads, bad SVG, and what a security policy blocked
		if e.Entry.Level == "error" || e.Entry.Level == "warning" {
			b.errors = append(b.errors, e.Entry.Text)
		}
	}
}

// Run performs chromedp's actions, and stops the test if one fails.
func (b *tab) Run(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	testbench.Must(b.t, chromedp.Do(b.ctx, actions...))
}

// ask performs an action of chromedp's that gives a value, as Run does the others.
func ask[T any](b *tab, action chromedp.Action[T]) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, action)
	testbench.Must(b.t, err)
	return value
}

// Open loads a URL, or a file by its absolute path, and forgets the page before.
func (b *tab) Open(target string) {
	b.t.Helper()
	if filepath.IsAbs(target) {
		target = (&url.URL{Scheme: "file", Path: filepath.ToSlash(target)}).String()
	}
	b.mu.Lock()
	b.requests, b.errors = nil, nil
	b.mu.Unlock()
	b.Run(chromedp.Navigate(target))
}

// Eval gives the value of a JavaScript expression as text, waiting for it if it is a promise.
func (b *tab) Eval(expression string) string {
	b.t.Helper()
	return ask(b, chromedp.Evaluate[string]("Promise.resolve("+expression+").then(String)", chromedp.EvalAwaitPromise))
}

// Heard is each URL that the page has asked for, its own first, and each error or warning
// on its console.
func (b *tab) Heard() (requests, errors []string) {
	b.t.Helper()
	b.Eval("new Promise(done => setTimeout(done))") // events come in order, so the earlier ones are in
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.requests), slices.Clone(b.errors)
}

// A look is a way to see a page.
type look string

const (
	lightScreen look = "light"
	darkScreen  look = "dark"
	paper       look = "print" // by a reader who prefers dark, which paper must ignore
)

// See shows the page in a look.
func (b *tab) See(how look) {
	b.t.Helper()
	media := "screen"
	scheme := string(how)
	if how == paper {
		media = "print"
		scheme = string(darkScreen)
	}
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Media: media, Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	testbench.Must(b.t, err)
}

// Screenshots saves the whole page in each look, as NAME-LOOK.png in the folder that
// WATTMARK_TEST_SCREENSHOTS names. Without one it does nothing.
func (b *tab) Screenshots(name string) {
	b.t.Helper()
	dir := os.Getenv("WATTMARK_TEST_SCREENSHOTS")
	if dir == "" {
		return
	}
	testbench.Must(b.t, os.MkdirAll(dir, 0o777))
	for _, how := range []look{paper, darkScreen, lightScreen} {
		b.See(how)
		png := ask(b, chromedp.FullScreenshot(100))
		testbench.Must(b.t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s-%s.png", name, how)), png, 0o666))
	}
}

// Download clicks what a CSS selector finds, and returns the file that this saves.
func (b *tab) Download(selector string) (name, content string) {
	b.t.Helper()
	dir := b.t.TempDir()
	saved := make(chan string, 1)
	listening, stop := context.WithCancel(b.ctx)
	defer stop()
	testbench.Must(b.t, chromedp.Listen(listening, func(event any) {
		switch e := event.(type) {
		case *browser.EventDownloadWillBegin:
			name = e.SuggestedFilename
		case *browser.EventDownloadProgress:
			if e.State != "inProgress" && len(saved) == 0 {
				saved <- e.GUID
			}
		}
	}))
	_, err := chromedp.Call(b.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allowAndName", DownloadPath: dir, EventsEnabled: new(true)})
	testbench.Must(b.t, err)
	b.Run(chromedp.Click(chromedp.CSS(selector)))
	select {
	case file := <-saved:
		data, err := os.ReadFile(filepath.Join(dir, file))
		testbench.Must(b.t, err)
		return name, string(data)
	case <-time.After(time.Minute):
		b.t.Fatalf("%s saved no file", selector)
		return "", ""
	}
}

// Other tests pass when the browser hears nothing, so it must be able to hear.
func TestTheBrowserHearsRequestsAndErrors(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			http.NotFound(w, r)
			return
		}
		io.WriteString(w, `<!doctype html><img src="/absent.png"><svg><path d="M NaN"/></svg><a download="a.txt" href="data:,saved">save</a>
			<script>console.error("said"); throw new Error("thrown")</script>`)
	}))
	defer server.Close()
	b := chromium(t)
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
	name, content := b.Download("a")
	shows(t, "a.txt saved", name, content)
	b.See(darkScreen)
	if b.Eval(`matchMedia("(prefers-color-scheme: dark)").matches`) != "true" {
		t.Error("the page is not dark")
	}
}
