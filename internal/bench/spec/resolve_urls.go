package spec

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/httpurl"
)

const endpointURL, endpointURLs = "endpoint.url", "endpoint.urls"

// addresses reads that of the server, or those of several that share the requests.
func (r *resolver) addresses() {
	e := &r.Endpoint
	given := r.list(endpointURLs)
	if len(given) > 0 && r.has(endpointURL) {
		r.refuse(endpointURLs, "{endpoint.url} and {endpoint.urls} both give the server; keep one")
	}
	if len(given) == 0 {
		address, err := httpurl.Complete(r.name(endpointURL), cmp.Or(r.text(endpointURL), protocol.DefaultURL(e.Type)), "")
		if err != nil {
			r.reject(endpointURL, err)
		}
		e.URL = address
		return
	}
	const mostServers = 64 // as many as a result lists
	if len(given) > mostServers {
		r.refuse(endpointURLs, "%s gives over %d servers; give a load balancer in front of them", r.name(endpointURLs), mostServers)
	}
	var all []string
	for i, raw := range given {
		address, err := httpurl.Complete(fmt.Sprintf("%s number %d", r.name(endpointURLs), i+1), raw, "")
		if err != nil {
			r.reject(endpointURLs, err)
		}
		if !slices.Contains(all, address) {
			all = append(all, address)
		}
	}
	e.URL = all[0]
	if len(all) > 1 {
		e.URLs = all
	}
	if len(all) < len(given) {
		r.unused("%s gives an address more than once, and each has one share of the requests", r.name(endpointURLs))
	}
}

// Addresses is that of each server, of which there is mostly one.
func (e Endpoint) Addresses() []string {
	if e.URLs == nil {
		return []string{e.URL}
	}
	return e.URLs
}
