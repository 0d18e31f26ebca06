package proxy

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/wattmark/wattmark/internal/estimate"
)

const (
	ownPrefix = "/wattmark/"
	// receiptWait is how long a question about a request waits for its energy.
	receiptWait = 10 * time.Second
)

//go:embed page
var page embed.FS

// routes is what the proxy answers itself.
type routes struct {
	Options
	ledger   *ledger
	board    *board
	profiles *estimate.Reader
}

func (s *routes) handler() http.Handler {
	files, _ := fs.Sub(page, "page") // it is there
	mux := http.NewServeMux()
	pages := http.StripPrefix(ownPrefix, http.FileServerFS(files))
	mux.HandleFunc("GET "+ownPrefix, func(w http.ResponseWriter, r *http.Request) {
		if !utf8.ValidString(r.URL.Path) { // the file server would take it for a fault of its own
			http.NotFound(w, r)
			return
		}
		pages.ServeHTTP(w, r)
	})
	mux.Handle("GET "+ownPrefix+"metrics", s.ledger.metrics.handler())
	mux.HandleFunc("GET "+ownPrefix+"status", s.status)
	mux.HandleFunc("GET "+ownPrefix+"requests/{id}", s.request)
	mux.HandleFunc("GET "+ownPrefix+"estimate", s.estimate)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		switch {
		case s.Token != "" && !hasToken(r, s.Token):
			w.Header().Set("WWW-Authenticate", `Basic realm="wattmark"`)
			refuse(w, http.StatusUnauthorized, "give the proxy's token, as a bearer token or as the password of any user")
		case s.Token == "" && !isLocal(r.Host): // a web page can make its own name mean this host
			refuse(w, http.StatusForbidden, "wattmark's own routes answer to another name than localhost only with a token; start it with WATTMARK_PROXY_TOKEN set")
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

func hasToken(r *http.Request, token string) bool {
	_, given, basic := r.BasicAuth()
	scheme, rest, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !basic && strings.EqualFold(scheme, "Bearer") {
		given = rest
	}
	got := sha256.Sum256([]byte(given))
	want := sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

// isLocal reports whether a host, with or without its port, can only mean this machine.
func isLocal(address string) bool {
	host := strings.ToLower((&url.URL{Host: address}).Hostname())
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || net.ParseIP(host).IsLoopback()
}

func (s *routes) status(w http.ResponseWriter, _ *http.Request) {
	const listed = 20
	now := s.board.read()
	s.ledger.mu.Lock()
	now.Top = s.ledger.metrics.top(listed)
	now.InFlight = s.ledger.working
	s.ledger.mu.Unlock()
	answer(w, http.StatusOK, now)
}

func (s *routes) request(w http.ResponseWriter, r *http.Request) {
	c := s.ledger.find(r.PathValue("id"))
	if c == nil {
		refuse(w, http.StatusNotFound, fmt.Sprintf("no request among the last %d since the proxy started has that id; older ones are in the result folders", keptCalls))
		return
	}
	select {
	case <-c.done:
	case <-r.Context().Done():
	case <-time.After(receiptWait):
	}
	got := s.ledger.receipt(c)
	status := http.StatusOK
	if got.Status != "done" {
		status = http.StatusAccepted
	}
	answer(w, status, got)
}

func (s *routes) estimate(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	size, err := sizeIn(query)
	profile := cmp.Or(query.Get("profile"), s.Record)
	if err == nil && profile == "" {
		err = errors.New("no profile is named; give ?profile=NAME, or start the proxy with --record NAME")
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	book, err := s.profiles.Book()
	if err == nil && query.Has("model") {
		profile = profileFor(book, profile, query.Get("model"))
	}
	estimator, err := s.profiles.Estimator(profile)
	if err == nil {
		estimator, err = estimator.For(estimate.Use{Devices: s.board.devices(), AnySetup: query.Get("any_setup") == "true"})
	}
	switch {
	case errors.Is(err, estimate.ErrNoProfile):
		refuse(w, http.StatusNotFound, err.Error())
	case errors.Is(err, estimate.ErrSetup):
		refuse(w, http.StatusConflict, err.Error()+"; record it here, or add &any_setup=true")
	case err != nil:
		refuse(w, http.StatusInternalServerError, err.Error())
	default:
		answerEstimate(w, estimator, size)
	}
}

func answerEstimate(w http.ResponseWriter, estimator *estimate.Estimator, size estimate.Size) {
	estimated, err := estimator.Task(size)
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	answer(w, http.StatusOK, estimated)
}

func sizeIn(query url.Values) (size estimate.Size, err error) {
	var outputErr error
	if query.Has("magnitude") && !query.Has("input_tokens") && !query.Has("output_tokens") {
		size.Magnitude, err = strconv.ParseFloat(query.Get("magnitude"), 64)
	} else {
		size.Input, err = strconv.Atoi(query.Get("input_tokens"))
		size.Output, outputErr = strconv.Atoi(query.Get("output_tokens"))
	}
	if err != nil || outputErr != nil {
		return size, errors.New("give the size as ?input_tokens=500&output_tokens=200, or as ?magnitude=700")
	}
	return size, size.Check()
}
