package service

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

// Prefix begins the paths of the service's own routes.
const Prefix = "/wattmark/"

//go:embed page
var page embed.FS

func (s *Service) newRoutes() *http.ServeMux {
	files, _ := fs.Sub(page, "page") // it is there
	mux := http.NewServeMux()
	pages := http.StripPrefix(Prefix, http.FileServerFS(files))
	mux.HandleFunc("GET "+Prefix, func(w http.ResponseWriter, r *http.Request) {
		if !utf8.ValidString(r.URL.Path) { // the file server would take it for a fault of its own
			http.NotFound(w, r)
			return
		}
		pages.ServeHTTP(w, r)
	})
	metrics := s.metrics.handler()
	mux.HandleFunc("GET "+Prefix+"metrics", func(w http.ResponseWriter, r *http.Request) {
		s.options.Watched()
		metrics.ServeHTTP(w, r)
	})
	mux.HandleFunc("GET "+Prefix+"status", func(w http.ResponseWriter, _ *http.Request) {
		s.options.Watched()
		now := s.board.read()
		now.InFlight = s.options.Traffic.InFlight()
		Answer(w, http.StatusOK, now)
	})
	return mux
}

// Route adds a command's own, which needs the token as the others do.
func (s *Service) Route(pattern string, handler http.HandlerFunc) {
	s.routes.HandleFunc("GET "+Prefix+pattern, handler)
}

// ServeHTTP answers the routes under Prefix.
func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	token := s.options.Token
	switch {
	case r.URL.Path == Prefix+"healthz" || r.URL.Path == Prefix+"readyz":
		// A sensor, a disk or an upstream that fails is no reason to restart this, or to keep traffic from it.
		Answer(w, http.StatusOK, map[string]string{"status": "ok"})
	case token != "" && !hasToken(r, token):
		w.Header().Set("WWW-Authenticate", `Basic realm="wattmark"`)
		Refuse(w, http.StatusUnauthorized, "give wattmark's token, as a bearer token or as the password of any user")
	case token == "" && !IsLocal(r.Host): // a web page can make its own name mean this host
		Refuse(w, http.StatusForbidden, "wattmark's own routes answer to another name than localhost only with a token; start it with WATTMARK_PROXY_TOKEN set")
	default:
		s.routes.ServeHTTP(w, r)
	}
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

// IsLocal reports whether a host, with or without its port, can only mean this machine.
func IsLocal(address string) bool {
	host := strings.ToLower((&url.URL{Host: address}).Hostname())
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || net.ParseIP(host).IsLoopback()
}

// Serve answers until ctx ends, and then lets the requests in flight finish. What is not under
// Prefix goes to other, or to the live page if that is nil.
func (s *Service) Serve(ctx context.Context, listener net.Listener, other http.Handler) error {
	if other == nil {
		elsewhere := http.NewServeMux()
		elsewhere.Handle("GET /{$}", http.RedirectHandler(Prefix, http.StatusFound))
		other = elsewhere
	}
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path+"/", Prefix) {
			s.ServeHTTP(w, r)
		} else {
			other.ServeHTTP(w, r)
		}
	})
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, IdleTimeout: 5 * time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	failed := make(chan error, 1)
	var serving sync.WaitGroup
	defer serving.Wait()
	serving.Go(func() { failed <- server.Serve(listener) })
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	s.drain(context.WithoutCancel(ctx), server)
	return err
}

func (s *Service) drain(ctx context.Context, server *http.Server) {
	traffic := s.options.Traffic
	longest := s.options.Settings.Drain
	if traffic.InFlight() > 0 {
		s.options.Progress(fmt.Sprintf("Waiting up to %s for the requests in flight", longest))
	}
	ctx, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	if !errors.Is(server.Shutdown(ctx), context.DeadlineExceeded) {
		return
	}
	traffic.CutOff()
	server.Close()
	deadline := time.Now().Add(time.Second)
	for traffic.InFlight() > 0 && time.Now().Before(deadline) { // Close does not wait for their handlers
		time.Sleep(10 * time.Millisecond)
	}
}
