package spec

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/wattmark/wattmark/internal/httpurl"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/secret"
)

// Proxy is the settings of a proxy.
type Proxy struct {
	Service
	Upstream     string
	TenantHeader string
	AskUsage     bool
	// Record names the profile, in the file Profiles, that is kept up to date.
	Record, Profiles string
}

var credentialHeader = regexp.MustCompile(`(?i)authorization|cookie|key|token|secret|password`)

// Resolve completes the upstream's address, and returns the first reason that the proxy cannot run.
func (p *Proxy) Resolve() (err error) {
	if p.Upstream == "" {
		return errors.New("no server is named; give its address with --upstream, such as localhost:8000")
	}
	p.Upstream, err = httpurl.Complete("--upstream", p.Upstream, "")
	if err != nil {
		return err
	}
	p.Upstream = strings.TrimRight(p.Upstream, "/")
	u, _ := url.Parse(p.Upstream)
	switch {
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return errors.New("--upstream takes no user, password or query; clients send their own credentials, which pass through")
	case !httpguts.ValidHeaderFieldName(p.TenantHeader):
		return errors.New("--tenant-header is not a header's name; write it like X-Team")
	case credentialHeader.MatchString(p.TenantHeader):
		return errors.New("--tenant-header names a header that holds a credential, and tenants are stored and shown; use one such as X-Team")
	}
	return p.Check()
}

// ShownUpstream is the upstream's address without any key in its path.
func (p Proxy) ShownUpstream() string { return secret.URL(p.Upstream) }

// Stored is the proxy's config.json.
func (p Proxy) Stored(m meter.Measurement) any {
	return map[string]any{
		"format": format, "command": "proxy", "upstream": p.ShownUpstream(), "listen": p.Listen, "results_dir": p.ResultsDir,
		"tenant_header": p.TenantHeader, "max_labels": p.MaxLabels, "ask_usage": p.AskUsage, "record": p.Record, "profiles": p.Profiles,
		"roll_seconds": p.Roll.Seconds(), "keep_seconds": p.Keep.Seconds(), "drain_seconds": p.Drain.Seconds(), "measurement": m.Redacted(),
	}
}
