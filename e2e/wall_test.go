//go:build linux

package e2e

import (
	"encoding/pem"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

const (
	controllerPassword = "correct horse"
	besideTheCardW     = 1000
)

// serveController is that of a machine around the card. env has the account and the certificate.
func serveController(t *testing.T, card *sim.Card) (address string, env []string) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != controllerPassword {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		fmt.Fprint(w, map[string]string{
			"/redfish/v1/Chassis":   `{"Members": [{"@odata.id": "/redfish/v1/Chassis/1"}]}`,
			"/redfish/v1/Chassis/1": `{"Id": "1", "Model": "Box", "EnvironmentMetrics": {"@odata.id": "/metrics"}}`,
			"/metrics":              fmt.Sprintf(`{"PowerWatts": {"Reading": %f}}`, besideTheCardW+card.Read(time.Now()).InstantW),
		}[r.URL.Path])
	}))
	t.Cleanup(server.Close)
	certificate := filepath.Join(t.TempDir(), "bmc.pem")
	testbench.Must(t, os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	env = []string{"WATTMARK_REDFISH_USER=reader", "WATTMARK_REDFISH_PASSWORD=" + controllerPassword, "WATTMARK_REDFISH_CA_FILE=" + certificate}
	return strings.TrimPrefix(server.URL, "https://"), env
}

func TestAWallMeterStandsBesideTheCards(t *testing.T) {
	t.Parallel()
	s := serve(t)
	controller, env := serveController(t, s.Card)
	doctor := start(t, env, strings.Fields("doctor --meter "+controller+s.metrics)...)
	refused := profile(t, env[2:], s.url, s.metrics+"--meter "+controller)

	res := profile(t, env, s.url, s.metrics+"--baseline 0 --streaming --measurement-interval 2500 --output-tokens-mean 40 --meter "+controller).wait(0).result()
	checkEnergy(t, res, res.Energy.TotalJ, s.Card, 5)
	wall := res.Energy.Wall
	wantKnown(t, wall.JPerOutputToken.Estimate)
	wantNear(t, wall.MeanW.Estimate.Value-res.Energy.MeanW.Estimate.Value, besideTheCardW, 0.1*besideTheCardW)
	wantText(t, start(t, nil, "report", res.Dir).wait(0).stdout.String(), "At the wall (measured)")
	stored := files(t, res.Dir)
	wantText(t, stored[store.ReportFile], "not to be added")
	for _, text := range stored {
		wantNoText(t, text, controllerPassword)
	}
	wantText(t, doctor.wait(0).stdout.String(), "and show the wall's figure beside that")
	wantText(t, refused.wait(2).stderr.String(), "it refuses the account; give one that may read in WATTMARK_REDFISH_USER")
}

func TestAStudyTabulatesTheWall(t *testing.T) {
	t.Parallel()
	plug := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "plug_watts{outlet=\"1\"} %f\nplug_watts{outlet=\"2\"} 5\n", besideTheCardW+rand.Float64())
	}))
	t.Cleanup(plug.Close)
	dir := t.TempDir()
	file := fmt.Sprintf(`{engine: sim, task: {model: sim, dataset: {n_prompts: 40}}, sweep: {task.max_output_tokens: [200, 210]},
  study_execution: {n_cycles: 1, experiment_gap_seconds: 0}, measurement: {baseline: {enabled: false}, meters: [%q]}}`, plug.URL+",metric=plug_watts,outlet=1")
	testbench.Must(t, os.WriteFile(dir+"/study.yaml", []byte(file), 0o600))
	wantText(t, start(t, nil, "run", dir+"/study.yaml", "-o", dir+"/out").wait(0).stdout.String(), "at the wall")
	studies, err := filepath.Glob(dir + "/out/*/study.json")
	testbench.Must(t, err)
	stored := files(t, filepath.Dir(studies[0]))
	wantText(t, stored["runs.csv"], "wall_j,wall_j_low,wall_j_high,wall_j_per_output_token")
	summary := gjson.Get(stored["study.json"], "experiments.0.summary")
	wantEqual(t, summary.Get("scope.#").Int(), 1)
	wantNear(t, summary.Get("wall_j.value").Float()/summary.Get("seconds.value").Float(), besideTheCardW, 0.1*besideTheCardW)
}
