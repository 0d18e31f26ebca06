package experiment

import (
	"path/filepath"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/fileio"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
)

// This file keeps what a run needs to be made again, and holds a run against the one that it repeats.

// An Original is an earlier run that this one repeats.
type Original struct {
	// Folder is its name.
	Folder string
	// Differences says how a run with these settings, which hold no secret, differs from it.
	Differences func(spec.Experiment, result.Setup) notice.List
}

// storeSettings writes the settings as they were given, before the run chose anything.
func (r *run) storeSettings() error {
	if r.given == nil {
		return nil
	}
	return fileio.Replace(filepath.Join(r.meter.Dir(), spec.StoredFile), fileio.Bytes([]byte(r.given.YAML())))
}

// noteDifferences comes before the work, and again once the replies have named their model.
func (r *run) noteDifferences() {
	if r.options.Original == nil {
		return
	}
	now := result.Setup{Setup: r.meter.Header().Setup, Hardware: []result.Hardware{}}
	now.RepliedModels = r.setup.RepliedModels
	for _, d := range r.meter.Devices() {
		now.Hardware = append(now.Hardware, result.Hardware{ID: d.ID, Name: d.Name, Driver: &d.Driver, PowerLimitW: d.PowerLimitW})
	}
	for _, difference := range r.options.Original.Differences(r.Config.Redacted(), now) {
		if !r.differences.Has(difference.Code) {
			r.differences = append(r.differences, difference)
			r.warn(notice.List{difference})
		}
	}
}
