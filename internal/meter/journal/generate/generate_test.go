package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestTheGeneratedFilesAreFresh(t *testing.T) {
	files, err := generate("..")
	testbench.Must(t, err)
	for path, want := range files {
		got, err := os.ReadFile(filepath.Join("..", path))
		testbench.Must(t, err)
		if !bytes.Equal(got, want) {
			t.Errorf("%s is stale; run go generate ./internal/meter/journal", path)
		}
	}
}

// withField generates from a copy of the sources in which Request has one more line.
func withField(t *testing.T, line string) (map[string][]byte, error) {
	const last = "\n}\n\n// OK reports"
	dir := t.TempDir()
	for _, name := range []string{"request.go", "record.go"} {
		source, err := os.ReadFile(filepath.Join("..", name))
		testbench.Must(t, err)
		changed := strings.Replace(string(source), last, "\n"+line+last, 1)
		testbench.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(changed), 0o600))
	}
	return generate(dir)
}

func TestOneLineReachesEveryForm(t *testing.T) {
	files, err := withField(t, "Queued *time.Duration `json:\"queued,omitempty\" column:\",clock\"`")
	testbench.Must(t, err)
	for name, want := range map[string]string{
		"packed.tmpl": "r.Queued = &held.Queued",
		"line.tmpl":   "r.Queued = &held.Queued",
		"row.tmpl":    "QueuedS *float64 `parquet:\"queued_s\" json:\"queued_s\"`",
	} {
		code := strings.Join(strings.Fields(string(files[outputs[name]])), " ")
		if !strings.Contains(code, want) {
			t.Errorf("%s lacks %s", outputs[name], want)
		}
	}
}

func TestAFieldThatCannotBeStoredIsRefused(t *testing.T) {
	for line, want := range map[string]string{
		"Tags []string `json:\"tags\"`":                "Request.Tags: make it a string",
		"Tries int":                                    "a json tag",
		"Tries int `json:\"-\"`":                       "Request.Tries: give it a name",
		"Tries int `json:\"tries\" column:\",clock\"`": "Request.Tries: its column cannot be",
	} {
		_, err := withField(t, line)
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}
