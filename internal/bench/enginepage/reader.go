package enginepage

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/metricspage"
)

// ErrSeveralServers is the error of an address whose pages cannot all be one server's.
var ErrSeveralServers = errors.New("several servers answer there in turn, as behind a load balancer")

// A reader fetches one server's page.
type reader struct {
	Source
	wanted func(string) bool
	// process is what the last reply's headers said of the server's start.
	process string
	// listed is the model of a page that names none, as the process listedBy gave it.
	listed, listedBy string
}

// RoundTrip adds the source's headers, and notes llama.cpp's mark of its start. Despite its name
// that is no date, but it does differ after a restart.
func (r *reader) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	maps.Copy(request.Header, r.Header)
	if host := r.Header.Get("Host"); host != "" {
		request.Host = host
	}
	response, err := r.Transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	r.process = response.Header.Get("Process-Start-Time-Unix")
	return response, nil
}

func (r *reader) client() *http.Client {
	// Following a redirection would pass on the credentials.
	return &http.Client{Transport: r, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

func (r *reader) read(ctx context.Context) (snapshot, error) {
	samples, err := metricspage.Fetch(ctx, r.client(), r.URL, r.wanted)
	if err != nil {
		return snapshot{}, err
	}
	return interpret(samples, r.process)
}

// confirm reads the page again several times, each on a new connection, and returns the last.
// A load balancer would otherwise pass for a server that keeps restarting.
func (r *reader) confirm(ctx context.Context, shot snapshot) (snapshot, error) {
	const rereads = 8
	for range rereads {
		(&http.Client{Transport: r.Transport}).CloseIdleConnections()
		next, err := r.read(ctx)
		if err != nil {
			return next, err
		}
		if !shot.continuedBy(next) {
			return next, ErrSeveralServers
		}
		shot = next
	}
	return shot, nil
}

// modelOf names a page's model. llama.cpp's pages leave that to its list of models.
func (r *reader) modelOf(ctx context.Context, page journal.Page, isOnly bool) string {
	if r.Model != "" && isOnly {
		return r.Model
	}
	if page.Model != "" {
		return page.Model
	}
	if r.listed == "" || r.listedBy != page.Process {
		r.listed = r.listedModel(ctx)
		r.listedBy = page.Process
	}
	return r.listed
}

// listedModel is the one model in OpenAI's list, or "".
func (r *reader) listedModel(ctx context.Context) string {
	const mostBytes = 1 << 20
	address, err := url.Parse(r.URL)
	if err != nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, metricspage.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.JoinPath("../v1/models").String(), nil)
	if err != nil {
		return ""
	}
	response, err := r.client().Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	list, _ := io.ReadAll(io.LimitReader(response.Body, mostBytes)) // one that was cut names nothing
	names := gjson.GetBytes(list, "data.#.id").Array()
	if len(names) != 1 {
		return ""
	}
	return strings.ToValidUTF8(names[0].Str, "?")
}
