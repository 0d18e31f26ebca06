package prom

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/wattmark/wattmark/internal/httpurl"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/billcode"
	"github.com/wattmark/wattmark/internal/secret"
)

// The variables that hold the credentials, which thus stay out of a process's arguments.
const (
	TokenVariable    = "WATTMARK_PROMETHEUS_TOKEN"
	UserVariable     = "WATTMARK_PROMETHEUS_USER"
	PasswordVariable = "WATTMARK_PROMETHEUS_PASSWORD"
)

const (
	// queryTimeout is a little over Prometheus's own default, so that its answer comes first.
	queryTimeout = 130 * time.Second
	// mostSteps is what one query asks for. Prometheus allows 11,000, but the answer is held whole.
	mostSteps = 1000
)

// Options says how to reach Prometheus, and which of its series to read.
type Options struct {
	URL    string
	CAFile string
	Tenant string   // of Mimir, Cortex or Thanos
	Match  []string // each LABEL=VALUE
	Getenv func(string) string
}

// A Client reads one Prometheus, or anything with its query API.
type Client struct {
	api      v1.API
	shown    string // its address, for messages
	matchers string // PromQL, each after a comma
	secrets  []string

	mu       sync.Mutex
	warnings notice.List
}

// Unanswered is the error of a Prometheus that cannot be reached, or that fails.
type Unanswered struct{ error }

// New sends nothing.
func New(o Options) (*Client, error) {
	address, err := httpurl.Complete("--prometheus", o.URL, "/")
	if err != nil {
		return nil, err
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.User != nil {
		return nil, fmt.Errorf("--prometheus has a credential, which other users of this machine can read; put it in %s and %s", UserVariable, PasswordVariable)
	}
	c := &Client{shown: secret.URL(address)}
	c.matchers, err = matchersOf(o.Match)
	if err != nil {
		return nil, err
	}
	header, err := c.headerOf(o)
	if err != nil {
		return nil, err
	}
	transport, err := trusting(o.CAFile)
	if err != nil {
		return nil, err
	}
	client, err := api.NewClient(api.Config{Address: address, Client: &http.Client{
		Transport: withHeader{transport, header},
		Timeout:   queryTimeout,
		// Another host must not be given the credentials.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}})
	c.api = v1.NewAPI(client)
	return c, err
}

// matchersOf quotes each value as Go does, which is how PromQL reads it.
func matchersOf(pairs []string) (matchers string, err error) {
	for _, pair := range pairs {
		label, value, found := strings.Cut(pair, "=")
		if !found || !model.LegacyValidation.IsValidLabelName(label) {
			return "", fmt.Errorf("--match is %s; write it like cluster=prod", notice.Quote(pair))
		}
		matchers += "," + label + "=" + strconv.Quote(value)
	}
	return matchers, nil
}

func (c *Client) headerOf(o Options) (http.Header, error) {
	token := strings.TrimSpace(o.Getenv(TokenVariable))
	user := o.Getenv(UserVariable)
	password := o.Getenv(PasswordVariable)
	request := http.Request{Header: http.Header{}}
	switch {
	case token != "" && user+password != "":
		return nil, fmt.Errorf("%s cannot go with %s and %s; unset one kind", TokenVariable, UserVariable, PasswordVariable)
	case token != "":
		request.Header.Set("Authorization", "Bearer "+token)
	case user+password != "":
		request.SetBasicAuth(user, password)
	}
	_, sent, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	c.secrets = []string{sent, password}
	if o.Tenant != "" {
		request.Header.Set("X-Scope-OrgID", o.Tenant)
		request.Header.Set("Thanos-Tenant", o.Tenant)
	}
	return request.Header, nil
}

func trusting(caFile string) (http.RoundTripper, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if caFile == "" {
		return transport, nil
	}
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("--prometheus-ca cannot be read: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s has no certificate; give --prometheus-ca a file in PEM", caFile)
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return transport, nil
}

type withHeader struct {
	next   http.RoundTripper
	header http.Header
}

func (w withHeader) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	maps.Copy(r.Header, w.header)
	return w.next.RoundTrip(r)
}

// selector takes a pattern of metric names that is ours.
func (c *Client) selector(names string) string {
	return "{__name__=~" + strconv.Quote(names) + c.matchers + "}"
}

// fetch evaluates an expression at each step of a grid. It asks for fewer steps at a time when the
// server finds a query too large.
func (c *Client) fetch(ctx context.Context, g grid, expression string) (seriesSet, error) {
	found := seriesSet{}
	size := mostSteps
	for first := 0; first < g.steps; {
		count := min(size, g.steps-first)
		value, warnings, _, err := c.api.QueryRange(ctx, expression, v1.Range{Start: g.nominal(first), End: g.nominal(first + count - 1), Step: g.step})
		if mayBeTooLarge(err) && count > 1 {
			size = count / 2
			continue
		}
		if err != nil {
			return nil, c.explain(err)
		}
		matrix, ok := value.(model.Matrix)
		if !ok {
			return nil, c.explain(&v1.Error{Type: v1.ErrBadResponse, Msg: "it has no series"})
		}
		c.warn(warnings)
		found.add(g, matrix)
		first += count
	}
	return found, nil
}

// mayBeTooLarge covers the limits on samples, on points and on time, of Prometheus and its kin.
func mayBeTooLarge(err error) bool {
	refusal, ok := errors.AsType[*v1.Error](err)
	return ok && refusal.Type != v1.ErrClient && refusal.Type != v1.ErrBadResponse
}

func (c *Client) warn(warnings v1.Warnings) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, warning := range warnings {
		c.warnings.AddOnce(billcode.PrometheusWarned, "Prometheus warns: %s", c.withoutSecrets(warning))
	}
}

// explain leaves out the body of a refusal, and the request's URL.
func (c *Client) explain(err error) error {
	fix := "check that it is running, and its address"
	request, ok := errors.AsType[*url.Error](err)
	if ok {
		err = request.Err
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	refusal, refused := errors.AsType[*v1.Error](err)
	switch {
	case untrusted:
		fix = "give its authority's certificate with --prometheus-ca"
	case refused && refusal.Type == v1.ErrClient:
		fix = fmt.Sprintf("check its address, which is the part before /api/v1, and set %s, or %s and %s, if it needs them", TokenVariable, UserVariable, PasswordVariable)
	case refused && refusal.Type == v1.ErrBadResponse:
		fix = "give the address of its API itself, which is the part before /api/v1, and not one that redirects or shows a page"
	case refused:
		fix = "see its log, or narrow the bill with --match"
	}
	return Unanswered{fmt.Errorf("there is no bill, as the Prometheus at %s did not answer (%s); %s", c.shown, c.withoutSecrets(err.Error()), fix)}
}

// withoutSecrets is for what a server says, which may repeat the request.
func (c *Client) withoutSecrets(text string) string {
	for _, s := range c.secrets {
		if s != "" {
			text = strings.ReplaceAll(text, s, secret.Mask)
		}
	}
	return secret.Text(text)
}
