package testbench

import (
	"cmp"
	"context"
	"fmt"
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
)

// A Browser is one tab of a real, headless Chromium. It records what its pages ask for
// and complain of.
type Browser struct {
	t   testing.TB
	ctx context.Context

	mu               sync.Mutex
	requests, errors []string
}

// Chromium starts the browser that WATTMARK_TEST_CHROMIUM names, or else the one on PATH,
// until the test ends. It can reach files and 127.0.0.1, and nothing else.
func Chromium(t testing.TB) *Browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], // these turn off background networking and sync
		chromedp.ExecPath(Program(t, cmp.Or(os.Getenv("WATTMARK_TEST_CHROMIUM"), "chromium"))),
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
	b := &Browser{t: t, ctx: ctx}
	b.Run()
	Must(t, chromedp.Listen(ctx, b.hear))
	return b
}

func (b *Browser) hear(event any) {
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
func (b *Browser) Run(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	Must(b.t, chromedp.Do(b.ctx, actions...))
}

// Ask performs an action of chromedp's that gives a value, as Run does the others.
func Ask[T any](b *Browser, action chromedp.Action[T]) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, action)
	Must(b.t, err)
	return value
}

// Open loads a URL, or a file by its absolute path, and forgets the page before.
func (b *Browser) Open(target string) {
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
func (b *Browser) Eval(expression string) string {
	b.t.Helper()
	return Ask(b, chromedp.Evaluate[string]("Promise.resolve("+expression+").then(String)", chromedp.EvalAwaitPromise))
}

// Heard is each URL that the page has asked for, its own first, and each error or warning
// on its console.
func (b *Browser) Heard() (requests, errors []string) {
	b.t.Helper()
	b.Eval("new Promise(done => setTimeout(done))") // events come in order, so the earlier ones are in
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.requests), slices.Clone(b.errors)
}

// A Look is a way to see a page.
type Look string

// The looks.
const (
	Light Look = "light"
	Dark  Look = "dark"
	Print Look = "print" // by a reader who prefers dark, which paper must ignore
)

// See shows the page in a look.
func (b *Browser) See(look Look) {
	b.t.Helper()
	media := "screen"
	scheme := string(look)
	if look == Print {
		media = "print"
		scheme = string(Dark)
	}
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Media: media, Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	Must(b.t, err)
}

// Screenshots saves the whole page in each look, as NAME-LOOK.png in the folder that
// WATTMARK_TEST_SCREENSHOTS names. Without one it does nothing.
func (b *Browser) Screenshots(name string) {
	b.t.Helper()
	dir := os.Getenv("WATTMARK_TEST_SCREENSHOTS")
	if dir == "" {
		return
	}
	Must(b.t, os.MkdirAll(dir, 0o777))
	for _, look := range []Look{Print, Dark, Light} {
		b.See(look)
		png := Ask(b, chromedp.FullScreenshot(100))
		Must(b.t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s-%s.png", name, look)), png, 0o666))
	}
}

// Download clicks what a CSS selector finds, and returns the file that this saves.
func (b *Browser) Download(selector string) (name, content string) {
	b.t.Helper()
	dir := b.t.TempDir()
	saved := make(chan string, 1)
	listening, stop := context.WithCancel(b.ctx)
	defer stop()
	Must(b.t, chromedp.Listen(listening, func(event any) {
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
	Must(b.t, err)
	b.Run(chromedp.Click(chromedp.CSS(selector)))
	select {
	case file := <-saved:
		data, err := os.ReadFile(filepath.Join(dir, file))
		Must(b.t, err)
		return name, string(data)
	case <-time.After(time.Minute):
		b.t.Fatalf("%s saved no file", selector)
		return "", ""
	}
}
