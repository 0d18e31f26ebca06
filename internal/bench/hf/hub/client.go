// Package hub downloads models and datasets from the Hugging Face hub into the
// cache that huggingface_hub uses, so that an engine finds them there. It never
// asks the network for what the cache already holds.
package hub

import (
	"cmp"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Client reaches one hub and one cache.
type Client struct {
	// Home and Cache are absolute folders.
	Home, Cache string
	// Offline forbids all use of the network.
	Offline bool
	// Progress, unless it is nil, is told of a download. total is 0 if unknown.
	Progress func(file string, done, total int64)
	// Retrying, unless it is nil, is told why a request is about to be made again.
	Retrying func(message string)

	endpoint, token string
	withheld        bool // the token is not to be sent
	transport       http.RoundTripper
	// The longest waits for an answer to begin, and for its next bytes.
	answerWait, stallWait time.Duration
	after                 func(time.Duration) <-chan time.Time
}

// New reads the variables that huggingface_hub reads, in its order of precedence.
func New(getenv func(string) string) *Client {
	user := cmp.Or(getenv("HOME"), getenv("USERPROFILE"))
	expand := func(path string) string {
		if path == "~" || strings.HasPrefix(path, "~/") {
			path = user + path[1:]
		}
		path = os.Expand(path, func(name string) string { return cmp.Or(getenv(name), "$"+name) })
		if absolute, err := filepath.Abs(path); err == nil {
			return absolute
		}
		return path
	}
	caches := cmp.Or(getenv("XDG_CACHE_HOME"), filepath.Join(user, ".cache"))
	home := expand(cmp.Or(getenv("HF_HOME"), filepath.Join(caches, "huggingface")))
	token := strings.TrimSpace(cmp.Or(getenv("HF_TOKEN"), getenv("HUGGING_FACE_HUB_TOKEN")))
	if token == "" {
		saved, _ := os.ReadFile(expand(cmp.Or(getenv("HF_TOKEN_PATH"), filepath.Join(home, "token")))) // most users have none
		token = strings.TrimSpace(string(saved))
	}
	isOn := func(value string) bool {
		return slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(value))
	}
	return &Client{
		Home:       home,
		Cache:      expand(cmp.Or(getenv("HF_HUB_CACHE"), getenv("HUGGINGFACE_HUB_CACHE"), filepath.Join(home, "hub"))),
		Offline:    isOn(cmp.Or(getenv("HF_HUB_OFFLINE"), getenv("TRANSFORMERS_OFFLINE"))),
		endpoint:   strings.TrimRight(cmp.Or(getenv("HF_ENDPOINT"), "https://huggingface.co"), "/"),
		token:      token,
		withheld:   isOn(getenv("HF_HUB_DISABLE_IMPLICIT_TOKEN")),
		transport:  &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
		answerWait: secondsOr(getenv("HF_HUB_ETAG_TIMEOUT"), 10*time.Second),
		stallWait:  secondsOr(getenv("HF_HUB_DOWNLOAD_TIMEOUT"), 30*time.Second),
		after:      time.After,
	}
}

func secondsOr(text string, usual time.Duration) time.Duration {
	seconds, _ := strconv.ParseUint(text, 10, 32) // 0 for no number, and the largest for one too large
	return cmp.Or(time.Duration(seconds)*time.Second, usual)
}

// HasToken reports whether the user has given a token.
func (c *Client) HasToken() bool { return c.token != "" }

// Token is the user's token, or "".
func (c *Client) Token() string { return c.token }
