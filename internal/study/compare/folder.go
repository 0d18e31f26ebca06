package compare

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/compat/genaiperf"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	runfolder "github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/study"
)

// A folder is one side of a comparison.
type folder struct {
	name     string
	pools    []study.Pool
	warnings notice.List
	// leftOut counts the runs that are not complete.
	leftOut int
	// failed has those of them that failed, by experiment. Their requests still count.
	failed map[string][]*result.Result
}

// splitName takes STUDY#ID apart. A path that exists is taken whole, as a folder's name may hold a #.
func splitName(name string) (dir, id string) {
	if _, err := os.Stat(name); err == nil {
		return name, ""
	}
	at := strings.LastIndex(name, "#")
	if at < 0 || !store.IsStudy(name[:at]) {
		return name, ""
	}
	return name[:at], name[at+1:]
}

func open(name string) (folder, error) {
	dir, id := splitName(name)
	if !store.IsStudy(dir) {
		return openRun(dir)
	}
	s, pools, err := study.Pools(dir)
	if err != nil {
		return folder{}, err
	}
	f := folder{name: name, warnings: s.Warnings, failed: map[string][]*result.Result{}}
	wanted := map[string]bool{} // a search leaves most of its experiments without a run
	for _, run := range s.Runs {
		wanted[run.Experiment] = id == "" || run.Experiment == id
		if wanted[run.Experiment] && run.Status != journal.Complete {
			f.leftOut++
		}
		if wanted[run.Experiment] && run.Status == journal.Failed && run.Dir != nil {
			if r, err := store.Read(filepath.Join(dir, *run.Dir)); err == nil { // one that never began has no result
				f.failed[run.Experiment] = append(f.failed[run.Experiment], r)
			}
		}
	}
	f.pools = slices.DeleteFunc(pools, func(p study.Pool) bool { return !wanted[p.Experiment.ID] })
	if id != "" {
		f.warnings = ofPools(s.Warnings, f.pools)
	}
	switch {
	case len(f.pools) == 0 && id != "":
		return f, fmt.Errorf("%s has no experiment %q with runs; give an id from its study.json, such as %s", dir, id, s.Experiments[0].ID)
	case !slices.ContainsFunc(f.pools, func(p study.Pool) bool { return len(p.Runs) > 0 }):
		return f, fmt.Errorf("%s has no complete run; wattmark report %s says why", name, dir)
	}
	return f, nil
}

// ofPools leaves out a study's warnings about its other experiments. Drift bears on them all.
func ofPools(ofStudy notice.List, pools []study.Pool) notice.List {
	kept := slices.DeleteFunc(slices.Clone(ofStudy), func(w notice.Notice) bool { return w.Code != runcode.Drift })
	for _, p := range pools {
		for _, r := range p.Runs {
			kept.Merge(r.Warnings...)
		}
	}
	return kept
}

// refuseExport points from GenAI-Perf's exports to their result. It is nil for any other path.
func refuseExport(path string) error {
	if len(store.Inside(path)) > 0 {
		return nil
	}
	source, isExport := genaiperf.Source(path)
	if !isExport {
		return nil
	}
	if source == "" {
		return fmt.Errorf("%s is GenAI-Perf's export, which compare does not read; measure with wattmark profile, and give the result folder that it prints", path)
	}
	// A sweep's export is of one run, which lies a few folders down in its study.
	for dir := source; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if store.IsStudy(dir) {
			source = dir
			break
		}
	}
	return fmt.Errorf("%s is GenAI-Perf's export, which compare does not read; give the result folder that it was made from, such as %s", path, source)
}

func openRun(dir string) (folder, error) {
	r, err := runfolder.OpenResult(dir)
	if err != nil {
		if refusal := refuseExport(dir); refusal != nil {
			return folder{}, refusal
		}
		return folder{}, err
	}
	r.Dir = dir
	if r.Status != journal.Complete {
		return folder{}, fmt.Errorf("the run in %s has the status %s, and only complete runs are compared; run it again, or wait for it to end", dir, r.Status)
	}
	name := cmp.Or(strings.TrimSpace(r.Setup.Engine+" "+r.Setup.Model), r.Setup.Name)
	return folder{name: dir, warnings: r.Warnings, pools: []study.Pool{{Experiment: aggregate.Experiment{Name: name}, Runs: []*result.Result{r}}}}, nil
}
