package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/job/service"
)

// receiptWait is how long a question about a request waits for its energy.
const receiptWait = 10 * time.Second

// routes is those of wattmark's own that only a proxy has.
type routes struct {
	Options
	ledger   *ledger
	service  *service.Service
	profiles *estimate.Reader
}

func (s *routes) request(w http.ResponseWriter, r *http.Request) {
	c := s.ledger.find(r.PathValue("id"))
	if c == nil {
		service.Refuse(w, http.StatusNotFound, fmt.Sprintf("no request among the last %d since the proxy started has that id; older ones are in the result folders", keptCalls))
		return
	}
	c.await(r.Context(), receiptWait)
	got := s.ledger.receipt(c)
	status := http.StatusOK
	if got.Status != "done" {
		status = http.StatusAccepted
	}
	service.Answer(w, status, got)
}

func (s *routes) estimate(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	size, err := sizeIn(query)
	profile := cmp.Or(query.Get("profile"), s.Record)
	if err == nil && profile == "" {
		err = errors.New("no profile is named; give ?profile=NAME, or start the proxy with --record NAME")
	}
	if err != nil {
		service.Refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	book, err := s.profiles.Book()
	if err == nil && query.Has("model") {
		profile = profileFor(book, profile, query.Get("model"))
	}
	estimator, err := s.profiles.Estimator(profile)
	if err == nil {
		estimator, err = estimator.For(estimate.Use{Devices: s.service.Devices(), AnySetup: query.Get("any_setup") == "true"})
	}
	switch {
	case errors.Is(err, estimate.ErrNoProfile):
		service.Refuse(w, http.StatusNotFound, err.Error())
	case errors.Is(err, estimate.ErrSetup):
		service.Refuse(w, http.StatusConflict, err.Error()+"; record it here, or add &any_setup=true")
	case err != nil:
		service.Refuse(w, http.StatusInternalServerError, err.Error())
	default:
		answerEstimate(w, estimator, size)
	}
}

func answerEstimate(w http.ResponseWriter, estimator *estimate.Estimator, size estimate.Size) {
	estimated, err := estimator.Task(size)
	if err != nil {
		service.Refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	service.Answer(w, http.StatusOK, estimated)
}

func sizeIn(query url.Values) (size estimate.Size, err error) {
	var outputErr error
	if query.Has("magnitude") && !query.Has("input_tokens") && !query.Has("output_tokens") {
		size.Magnitude, err = strconv.ParseFloat(query.Get("magnitude"), 64)
	} else {
		size.Input, err = strconv.Atoi(query.Get("input_tokens"))
		size.Output, outputErr = strconv.Atoi(query.Get("output_tokens"))
	}
	if err != nil || outputErr != nil {
		return size, errors.New("give the size as ?input_tokens=500&output_tokens=200, or as ?magnitude=700")
	}
	return size, size.Check()
}
