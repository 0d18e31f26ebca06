package launch

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/runner"
)

// passVariables gives a job the user's variables for the hub and for a proxy.
func passVariables(job *runner.Job, getenv func(string) string) {
	// A proxy's address may hold a password.
	for name := range strings.FieldsSeq(`HF_TOKEN HF_ENDPOINT HF_HUB_OFFLINE HF_HUB_ETAG_TIMEOUT HF_HUB_DOWNLOAD_TIMEOUT HF_HUB_DISABLE_XET
		HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy`) {
		value := getenv(name)
		if value != "" {
			job.Passed[name] = value
		}
	}
	isSet := func(name string) bool { return getenv(name) != "" }
	if !slices.ContainsFunc(strings.Fields("HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy"), isSet) {
		return
	}
	// Engines call their own port, as SGLang does to warm up, and Python would send that to
	// the proxy. Programs differ in which spelling they read first, so both are set.
	for name, other := range map[string]string{"NO_PROXY": "no_proxy", "no_proxy": "NO_PROXY"} {
		job.Env[name] = withLoopback(cmp.Or(getenv(name), getenv(other)))
		delete(job.Passed, name)
	}
}

// withLoopback adds this host's own addresses to a value of NO_PROXY.
func withLoopback(exempt string) string {
	if strings.TrimSpace(exempt) == "*" { // it means every host only when it stands alone
		return "*"
	}
	hosts := strings.FieldsFunc(exempt, func(r rune) bool { return r == ',' || r == ' ' })
	// An engine in a container listens on 0.0.0.0, and may call itself by that.
	for _, own := range []string{"localhost", "127.0.0.1", "::1", "0.0.0.0"} {
		if !slices.Contains(hosts, own) {
			hosts = append(hosts, own)
		}
	}
	return strings.Join(hosts, ",")
}
