package page

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/view/report"
)

// This file gives a study's runs articles of their own, to which its rows lead.

const (
	// mostListed is how many runs get a row and an article, beside the first of each experiment.
	mostListed = 1000
	// chartRoom keeps a study's page to a few megabytes. A run with charts takes 2, and 1 for each device.
	chartRoom = 54
)

// placesByExperiment has the places of the runs that could be read.
func (s Study) placesByExperiment() map[string][]int {
	places := map[string][]int{}
	for i, r := range s.Results {
		if r != nil {
			places[s.Runs[i].Experiment] = append(places[s.Runs[i].Experiment], i)
		}
	}
	return places
}

// pooled picks, from the places of an experiment's runs, those that the entry sums up.
func (s Study) pooled(e report.Entry, places []int) []int {
	kinds := e.Experiment.ByHardware
	if kinds == nil {
		return places
	}
	for i, pool := range s.Pool(s.resultsAt(places)) {
		if i < len(kinds) && kinds[i].Hardware == e.Hardware && len(pool) == e.Runs {
			return slices.DeleteFunc(slices.Clone(places), func(place int) bool { return !slices.Contains(pool, s.Results[place]) })
		}
	}
	return nil
}

func (s Study) resultsAt(places []int) (results []*result.Result) {
	for _, place := range places {
		results = append(results, s.Results[place])
	}
	return results
}

// byInterest orders the runs to show: each entry's first in the order of the ranking, then each one's second, and so on.
// A search's winner comes before all.
func (s Study) byInterest() (places []int) {
	var entries []entry
	for _, g := range s.rankings() {
		entries = append(entries, g.entries...)
	}
	if s.Tuning != nil && s.Tuning.Winner != nil {
		isWinner := func(e entry) bool { return e.id == s.Tuning.Winner.Experiment }
		winner := slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return !isWinner(e) })
		entries = slices.Concat(winner, slices.DeleteFunc(entries, isWinner))
	}
	for round := 0; len(entries) > 0; round++ {
		entries = slices.DeleteFunc(entries, func(e entry) bool { return len(e.places) <= round })
		for _, e := range entries {
			if round == 0 || len(places) < mostListed {
				places = append(places, e.places[round])
			}
		}
	}
	return places
}

// addRuns returns the runs' articles by their places. Those of most interest have their charts.
func (s Study) addRuns(study *Article) map[int]*Article {
	places := s.byInterest()
	charted := 0
	for room := chartRoom; s.Open != nil && charted < len(places) && room > 0; charted++ {
		room -= 2 + len(s.Results[places[charted]].Energy.Devices)
	}
	names := s.names()
	articles := map[int]*Article{}
	for i, place := range places {
		folder := filepath.ToSlash(filepath.Join(s.Folder, *cmp.Or(s.Runs[place].Dir, new(""))))
		a := s.run(place).brief(folder)
		if i < charted {
			a = s.Open(place, MostReadings/2/charted).Article()
		}
		a.Title = fmt.Sprintf("%s, run %d", names[s.Runs[place].Experiment], place+1)
		a.Folder = folder
		a.Study = study
		a.place = place
		articles[place] = a
		study.Runs = append(study.Runs, a)
	}
	for _, own := range s.placesByExperiment() {
		linkSiblings(own, articles)
	}
	return articles
}

// linkSiblings gives each of an experiment's runs links to its neighbours.
func linkSiblings(places []int, articles map[int]*Article) {
	const reach = 5
	places = slices.DeleteFunc(places, func(place int) bool { return articles[place] == nil })
	if len(places) < 2 {
		return
	}
	for i, place := range places {
		a := articles[place]
		for _, other := range places[max(0, i-reach):min(len(places), i+reach+1)] {
			link := cell{Text: fmt.Sprint("run ", other+1)}
			if other != place {
				link.Link = articles[other]
			}
			a.Siblings = append(a.Siblings, link)
		}
	}
}

// run is what is known of one without reading its tables.
func (s Study) run(place int) Run {
	r := Run{Result: s.Results[place]}
	if place < len(s.Configs) {
		r.Config = s.Configs[place]
	}
	return r
}

// brief shows a run's leading figures, where there is no room for its charts.
func (r Run) brief(folder string) *Article {
	a := r.headed()
	a.add("Before you quote these figures", block{Warnings: r.Warnings})
	a.add("Charts", text("This page has room for those of the study's leading runs only. For this one's: wattmark report %s", folder))
	return a
}

// link is the entry's name, which leads to its first run.
func (e entry) link() cell {
	c := textCell(e.name)
	c.Link = e.article
	return c
}
