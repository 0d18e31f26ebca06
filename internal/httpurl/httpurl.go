// Package httpurl reads the HTTP addresses that users give.
package httpurl

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// Complete completes an address that may lack its scheme, and if it has no path
// gives it defaultPath. what names the setting in errors, which
// never quote the address, since it may hold a credential.
func Complete(what, raw, defaultPath string) (string, error) {
	raw = strings.TrimSpace(raw)
	if !strings.Contains(raw, "://") {
		raw = "http://" + raw
	}
	u, err := url.Parse(raw)
	if err == nil && u.Port() != "" {
		_, err = strconv.ParseUint(u.Port(), 10, 16)
	}
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", fmt.Errorf("%s is not an HTTP address; write it like localhost:8000 or https://host/path", what)
	}
	if strings.Trim(u.Path, "/") == "" {
		u.Path = defaultPath
	}
	return u.String(), nil
}
