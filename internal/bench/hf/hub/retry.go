package hub

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// The retries and pauses are huggingface_hub's.
const (
	maxRetries   = 5
	firstPause   = time.Second
	longestPause = 8 * time.Second
	// longestAsked is the longest wait that is sat out. The hub counts requests over five minutes.
	longestAsked = 15 * time.Minute
)

var passingStatuses = []int{
	http.StatusRequestTimeout, http.StatusTooManyRequests,
	http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
}

// A passingError may not happen again.
type passingError struct {
	error
	// brief says what happened, without advice.
	brief string
	// asked is the wait that the hub asked for, or 0.
	asked time.Duration
}

func (e passingError) Unwrap() error { return e.error }

// retry calls try until it succeeds, fails for good, or has failed too often in a row. A
// try that advanced a download starts the count again.
func (c *Client) retry(ctx context.Context, what string, try func() (advanced bool, err error)) error {
	retries := 0
	for {
		advanced, err := try()
		if advanced {
			retries = 0
		}
		passing, mayPass := errors.AsType[passingError](err)
		if !mayPass || retries == maxRetries {
			return err
		}
		wait := min(firstPause<<retries, longestPause)
		if passing.asked > 0 {
			wait = passing.asked
		}
		deadline, limited := ctx.Deadline()
		if wait > longestAsked || limited && wait > time.Until(deadline) {
			return err
		}
		retries++
		if c.Retrying != nil {
			c.Retrying(fmt.Sprintf("Fetching %s: %s. Retry %d of %d in %s", what, passing.brief, retries, maxRetries, wait))
		}
		select {
		case <-c.after(wait):
		case <-ctx.Done():
			return fmt.Errorf("%s was not fetched: %w", what, context.Cause(ctx))
		}
	}
}

// markIfPassing marks the error for a response whose status is worth a retry.
func markIfPassing(err error, response *http.Response) error {
	if !slices.Contains(passingStatuses, response.StatusCode) {
		return err
	}
	return passingError{err, fmt.Sprint("the hub answered HTTP ", response.StatusCode), askedWait(response, time.Now())}
}

// usedUp matches a RateLimit header such as "api";r=0;t=55: none remain for 55 seconds.
var usedUp = regexp.MustCompile(`;\s*r\s*=\s*0\s*;\s*t\s*=\s*(\d+)`)

// askedWait is 0 if the response names no wait. It adds a second, as the headers are rounded down.
func askedWait(response *http.Response, now time.Time) time.Duration {
	asked := response.Header.Get("Retry-After")
	limit := usedUp.FindStringSubmatch(response.Header.Get("RateLimit"))
	if limit != nil && response.StatusCode == http.StatusTooManyRequests {
		asked = limit[1]
	}
	seconds, err := strconv.ParseUint(asked, 10, 32)
	if err == nil {
		return time.Duration(seconds+1) * time.Second
	}
	date, err := http.ParseTime(asked)
	if err != nil || date.Before(now) {
		return 0
	}
	return min(date.Sub(now), longestAsked).Truncate(time.Second) + time.Second
}

// isOutOfReach tells a host that has no way to the hub, whose user should not be kept
// waiting, from a connection that timed out or broke.
func isOutOfReach(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	operation, isNetwork := errors.AsType[*net.OpError](err)
	connecting := isNetwork && (operation.Op == "dial" || operation.Op == "proxyconnect")
	return untrusted || connecting && !operation.Timeout()
}
