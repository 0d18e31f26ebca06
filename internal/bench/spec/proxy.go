package spec

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/wattmark/wattmark/internal/httpurl"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/replica"
	"github.com/wattmark/wattmark/internal/secret"
)

// Proxy is the settings of a proxy.
type Proxy struct {
	Service
	Upstream string
	Replicas []replica.Spec // behind the upstream
	// TenantFrom is where a request's tenant is looked for, in turn.
	TenantFrom            []string
	TenantHeader          string
	AskUsage, ReplyEnergy bool
	// Record names the profile, in the file Profiles, that is kept up to date.
	Record, Profiles string
}

// The places that say whose a request is.
const (
	TenantFromHeader = "header"
	TenantFromUser   = "user"
	TenantFromKey    = "key"
)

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
		return errors.New("--tenant-header names a header that holds a credential, and tenants are stored and shown; use one such as X-Team, or store only its hash with --tenant-from key")
	}
	for i, r := range p.Replicas {
		isSame := func(other replica.Spec) bool { return other.Name() == r.Name() && other.Model == r.Model }
		if slices.ContainsFunc(p.Replicas[:i], isSame) {
			return fmt.Errorf("--replica names %s twice; join its cards with +, or tell its models apart with model=", r.Name())
		}
	}
	for _, source := range p.TenantFrom {
		if !slices.Contains([]string{TenantFromHeader, TenantFromUser, TenantFromKey}, source) {
			return errors.New("--tenant-from takes header, user or key, or several of them with commas")
		}
	}
	return p.Check()
}

// ShownUpstream is the upstream's address without any key in its path.
func (p Proxy) ShownUpstream() string { return secret.URL(p.Upstream) }

// Stored is the proxy's config.json.
func (p Proxy) Stored(m meter.Measurement) any {
	replicas := []map[string]any{}
	for _, r := range p.Replicas {
		replicas = append(replicas, map[string]any{"name": r.Name(), "gpus": r.GPUs, "model": r.Model})
	}
	return map[string]any{
		"replicas": replicas, "tenant_from": p.TenantFrom, "reply_energy": p.ReplyEnergy,
		"format": format, "command": "proxy", "upstream": p.ShownUpstream(), "listen": p.Listen, "results_dir": p.ResultsDir,
		"tenant_header": p.TenantHeader, "max_labels": p.MaxLabels, "ask_usage": p.AskUsage, "record": p.Record, "profiles": p.Profiles,
		"roll_seconds": p.Roll.Seconds(), "keep_seconds": p.Keep.Seconds(), "drain_seconds": p.Drain.Seconds(), "measurement": m.Redacted(),
	}
}
