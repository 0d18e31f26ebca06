package redfish

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/fileio"
	"github.com/wattmark/wattmark/internal/notice"
)

// The environment variables that give access to a controller.
const (
	UserVariable         = "WATTMARK_REDFISH_USER"
	PasswordVariable     = "WATTMARK_REDFISH_PASSWORD"
	passwordFileVariable = "WATTMARK_REDFISH_PASSWORD_FILE"
	caFileVariable       = "WATTMARK_REDFISH_CA_FILE"
)

const (
	requestTimeout = 10 * time.Second
	maxBytes       = 4 << 20
	maxRedirects   = 5
)

var (
	errRefused = notice.Errorf("it refuses the account").
			Fix("give one that may read in %s, and %s or %s", UserVariable, PasswordVariable, passwordFileVariable)
	errNotFound  = errors.New("status 404")
	errElsewhere = notice.Errorf("it points to another address, which is not given the password").Fix("give that address, if you trust it")
)

// A controller is a Redfish service, and the account that reads it.
type controller struct {
	client         *http.Client
	base           *url.URL
	user, password string
}

func newController(address string, transport http.RoundTripper, getenv func(string) string) (*controller, error) {
	base, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("its URL is not valid")
	}
	c := &controller{base: base, user: getenv(UserVariable)}
	c.password, err = passwordIn(getenv)
	if err != nil {
		return nil, err
	}
	if c.user == "" && c.password != "" {
		return nil, notice.Errorf("a password is given, but no user").Fix("set %s", UserVariable)
	}
	isLocal := base.Hostname() == "localhost" || net.ParseIP(base.Hostname()).IsLoopback()
	if c.password != "" && base.Scheme != "https" && !isLocal {
		return nil, notice.Errorf("http would show the password to the network").Fix("use https")
	}
	if transport == nil {
		trust, err := trustIn(getenv(caFileVariable), base.Hostname())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", caFileVariable, err)
		}
		transport = &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust}
	}
	c.client = &http.Client{Transport: transport, Timeout: requestTimeout, CheckRedirect: c.checkRedirect}
	return c, nil
}

func passwordIn(getenv func(string) string) (string, error) {
	path := getenv(passwordFileVariable)
	if path == "" {
		return getenv(PasswordVariable), nil
	}
	text, err := fileio.ReadText(path, maxBytes)
	if err != nil {
		return "", fmt.Errorf("%s: %s: %w", passwordFileVariable, path, err)
	}
	return strings.TrimRight(string(text), "\r\n"), nil
}

// trustIn trusts the authorities in a file, or with no file the system's. It also trusts a server
// whose own certificate is in the file, whatever host that names: a controller's self-signed one
// seldom names its address.
func trustIn(path, host string) (*tls.Config, error) {
	if path == "" {
		return &tls.Config{}, nil
	}
	text, err := fileio.ReadText(path, maxBytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(text) {
		return nil, notice.Errorf("%s holds no certificate", path).Fix("give the controller's or its authority's, as PEM")
	}
	var listed [][]byte
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		listed = append(listed, block.Bytes)
	}
	verify := func(state tls.ConnectionState) error {
		own := state.PeerCertificates[0]
		if slices.ContainsFunc(listed, func(raw []byte) bool { return bytes.Equal(raw, own.Raw) }) {
			return nil
		}
		between := x509.NewCertPool()
		for _, certificate := range state.PeerCertificates[1:] {
			between.AddCert(certificate)
		}
		_, err := own.Verify(x509.VerifyOptions{DNSName: host, Roots: authorities, Intermediates: between})
		if err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
	return &tls.Config{InsecureSkipVerify: true, VerifyConnection: verify}, nil // verify takes the place of the usual check
}

func (c *controller) owns(u *url.URL) bool { return u.Scheme == c.base.Scheme && u.Host == c.base.Host }

func (c *controller) checkRedirect(next *http.Request, before []*http.Request) error {
	if !c.owns(next.URL) {
		return errElsewhere
	}
	if len(before) > maxRedirects {
		return errors.New("it redirects without end")
	}
	return nil
}

// get decodes the resource that a link leads to. Its errors quote nothing of the answer.
func (c *controller) get(ctx context.Context, link string, resource any) error {
	target, err := c.base.Parse(link)
	if err != nil || !c.owns(target) {
		return errElsewhere
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json")
	if c.user != "" {
		request.SetBasicAuth(c.user, c.password)
	}
	response, err := c.client.Do(request)
	if err != nil {
		return explain(err)
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusUnauthorized, http.StatusForbidden:
		return errRefused
	case http.StatusNotFound:
		return fmt.Errorf("%s gives %w", target.Path, errNotFound)
	default:
		return fmt.Errorf("%s gives status %d", target.Path, response.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBytes))
	if err != nil {
		return explain(err)
	}
	if json.Unmarshal(fileio.TrimMark(body), resource) != nil {
		return notice.Errorf("%s is not Redfish's JSON", target.Path).Fix("check that the URL is a controller's")
	}
	return nil
}

func explain(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return notice.Errorf("its certificate is not trusted (%w)", untrusted.Err).Fix("name a file with that certificate, or its authority's, in %s", caFileVariable)
	}
	if errors.Is(err, errElsewhere) {
		return err
	}
	return notice.Errorf("%w", err).Fix("check that the URL is right, and that this host can reach it")
}
