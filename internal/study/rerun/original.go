package rerun

import (
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/journalfile"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/meter/tally"
)

// An original is a run that a new one is held against.
type original struct {
	dir    string
	config json.RawMessage
	status journal.Status
	setup  result.Setup
}

func readOriginal(dir string) (*original, error) {
	o := &original{dir: dir}
	if err := store.ReadConfig(dir, &o.config); err != nil {
		return nil, fmt.Errorf("the config.json of %s cannot be read (%w); restore it from a copy of the folder", dir, err)
	}
	res, err := readResult(dir)
	if err != nil {
		return nil, err
	}
	o.status = res.Status
	o.setup = res.Setup
	return o, nil
}

// readResult leaves a killed run as it is.
func readResult(dir string) (*result.Result, error) {
	if store.Finished(dir) {
		return store.Read(dir)
	}
	log, err := journalfile.Read(store.JournalDir(dir))
	if err != nil {
		return nil, err
	}
	run, err := tally.Compute(log, dir)
	if err != nil {
		return nil, err
	}
	return &run.Result, nil
}

func (o *original) get(path string) gjson.Result { return gjson.GetBytes(o.config, path) }

func (o *original) command() string { return o.get("command").Str }

func (o *original) isComplete() bool { return o != nil && o.status == journal.Complete }

// Pricing is what flags gave the folder's runs beside their settings: the rates, and the CPUs' rating.
func (f *Folder) Pricing() (rates journal.Rates, cpuWatts float64) {
	run := f.anyOriginal()
	_ = json.Unmarshal([]byte(run.get("measurement.rates").Raw), &rates) // it has none if none was given
	if f.Study != nil && f.Study.Design.CPUWatts != 0 {
		return rates, f.Study.Design.CPUWatts
	}
	return rates, run.get("measurement.cpu_watts").Num
}
