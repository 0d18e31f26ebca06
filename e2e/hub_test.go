//go:build unix

package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// aiEnergyScoreCommit is the revision that LLenergyMeasure's prompts are from.
const aiEnergyScoreCommit = "2dc92b2ee2cd9776a51ccf08c6c2ab04138370c3"

// A standInHub answers as the model hub does.
type standInHub struct {
	URL      string
	Requests atomic.Int64
}

// newHub serves those prompts as aienergyscore, and the configuration of gpt2 with a
// file in place of its weights, until the test ends.
func newHub(t testing.TB, prompts []string) *standInHub {
	t.Helper()
	type row struct {
		Text string `parquet:"text"`
	}
	var rows []row
	for _, p := range prompts {
		rows = append(rows, row{p})
	}
	var table bytes.Buffer
	testbench.Must(t, parquet.Write(&table, rows))

	const dataset, file, modelCommit = "AIEnergyScore/text_generation", "data/train-00000-of-00001.parquet", "0123456789012345678901234567890123456789"
	modelListing := fmt.Sprintf(`{"sha":%q,"siblings":[{"rfilename":"config.json"},{"rfilename":"pytorch_model.bin"}]}`, modelCommit)
	pages := map[string]string{
		"/api/datasets/" + dataset + "/revision/" + aiEnergyScoreCommit:         fmt.Sprintf(`{"sha":%q,"siblings":[{"rfilename":%q}]}`, aiEnergyScoreCommit, file),
		"/datasets/" + dataset + "/resolve/" + aiEnergyScoreCommit + "/" + file: table.String(),

		"/api/models/gpt2/revision/main":                      modelListing,
		"/api/models/gpt2/revision/" + modelCommit:            modelListing,
		"/gpt2/resolve/" + modelCommit + "/config.json":       `{"model_type":"gpt2","torch_dtype":"float32","n_embd":768,"n_head":12,"n_layer":12,"n_positions":1024,"vocab_size":50257}`,
		"/gpt2/resolve/" + modelCommit + "/pytorch_model.bin": "weights",
	}
	hub := &standInHub{}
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
