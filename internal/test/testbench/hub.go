package testbench

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/parquet-go/parquet-go"
)

// AIEnergyScoreCommit is the revision that LLenergyMeasure's prompts are from.
const AIEnergyScoreCommit = "2dc92b2ee2cd9776a51ccf08c6c2ab04138370c3"

// Hub is a stand-in for the model hub.
type Hub struct {
	URL      string
	Requests atomic.Int64
}

// NewHub serves those prompts as aienergyscore, and the configuration of gpt2 with a
// file in place of its weights, until the test ends.
func NewHub(t testing.TB, prompts []string) *Hub {
	t.Helper()
	type row struct {
		Text string `parquet:"text"`
	}
	var rows []row
	for _, p := range prompts {
		rows = append(rows, row{p})
	}
	var table bytes.Buffer
	Must(t, parquet.Write(&table, rows))

	const dataset, file, modelCommit = "AIEnergyScore/text_generation", "data/train-00000-of-00001.parquet", "0123456789012345678901234567890123456789"
	modelListing := fmt.Sprintf(`{"sha":%q,"siblings":[{"rfilename":"config.json"},{"rfilename":"pytorch_model.bin"}]}`, modelCommit)
	pages := map[string]string{
		"/api/datasets/" + dataset + "/revision/" + AIEnergyScoreCommit:         fmt.Sprintf(`{"sha":%q,"siblings":[{"rfilename":%q}]}`, AIEnergyScoreCommit, file),
		"/datasets/" + dataset + "/resolve/" + AIEnergyScoreCommit + "/" + file: table.String(),

		"/api/models/gpt2/revision/main":                      modelListing,
		"/api/models/gpt2/revision/" + modelCommit:            modelListing,
		"/gpt2/resolve/" + modelCommit + "/config.json":       `{"model_type":"gpt2","torch_dtype":"float32","n_embd":768,"n_head":12,"n_layer":12,"n_positions":1024,"vocab_size":50257}`,
		"/gpt2/resolve/" + modelCommit + "/pytorch_model.bin": "weights",
	}
	hub := &Hub{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hub.Requests.Add(1)
		if page, found := pages[r.URL.Path]; found {
			fmt.Fprint(w, page)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	hub.URL = server.URL
	return hub
}

// RealHub is for a test that downloads from the hub itself. It gives a Python with the
// newest huggingface_hub, and points the environment at an empty cache.
func RealHub(t *testing.T) (python string) {
	t.Helper()
	python = os.Getenv("WATTMARK_TEST_HUB_PYTHON")
	if python == "" {
		Missing(t, "WATTMARK_TEST_HUB_PYTHON, a Python with .ci/requirements/hub.txt, which also allows downloads from the hub,")
	}
	home := t.TempDir()
	t.Setenv("HF_HOME", home)
	t.Setenv("HF_HUB_CACHE", filepath.Join(home, "hub"))
	return python
}
