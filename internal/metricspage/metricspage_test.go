package metricspage

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
)

func everything(string) bool { return true }

func TestParse(t *testing.T) {
	page := "\ufeffb{pod=\"x\\\"y\", gpu=\"1\"} 2e3 1700000000000\r\n# TYPE a histogram\nunwanted{ nonsense\na_sum 1\nb{gpu=\"0\"} 3"
	got, err := Parse(strings.NewReader(page), func(name string) bool { return name != "unwanted" })
	if err != nil {
		t.Fatal(err)
	}
	want := []Sample{
		{"a_sum", map[string]string{}, 1},
		{"b", map[string]string{"pod": `x"y`, "gpu": "1"}, 2000},
		{"b", map[string]string{"gpu": "0"}, 3},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestParseRefuses(t *testing.T) {
	for page, want := range map[string]string{
		"a many":                            "not in Prometheus format",
		strings.Repeat("x", maxLineBytes+1): "over 1 MiB",
	} {
		_, err := Parse(strings.NewReader(page), everything)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFetchErrorsDoNotQuoteTheAddress(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	address := server.URL + "/metrics?token=hunter2"
	_, err := Fetch(t.Context(), server.Client(), address, everything)
	if !errors.Is(err, StatusError{http.StatusNotFound}) {
		t.Errorf("got %v, want status 404", err)
	}
	server.Close()
	_, err = Fetch(t.Context(), server.Client(), address, everything)
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a closed server gave %v", err)
	}
}
