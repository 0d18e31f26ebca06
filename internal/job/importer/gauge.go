package importer

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/table"
)

// A gauge reads one column of power or energy.
type gauge struct {
	column
	quantity table.Quantity
	mark     table.Mark
	size     float64 // of its unit, in watts or joules
	assumed  bool    // that its unit is the watt
	// The fewest and the most decimals that its cells show.
	fewest, most int
	cellUnit     string // if its cells carry one
}

func newGauge(s *table.Reader, c column, given table.Mark) (*gauge, error) {
	g := &gauge{column: c, quantity: table.Energy, fewest: math.MaxInt}
	if c.meaning == isPower {
		g.quantity = table.Power
	}
	var err error
	g.mark, err = s.Mark(c.at, given)
	if err != nil {
		return nil, err
	}
	cells := slices.DeleteFunc(s.Column(c.at), table.Missing)
	for i, cell := range cells {
		_, written, ok := g.mark.Number(cell)
		mayBeCut := i > 0 && i == len(cells)-1
		if ok && !mayBeCut {
			g.cellUnit = cmp.Or(g.cellUnit, written)
			g.fewest = min(g.fewest, g.mark.Decimals(cell))
			g.most = max(g.most, g.mark.Decimals(cell))
		}
	}
	unit := cmp.Or(g.cellUnit, c.unit)
	quantity, size := table.Unit(unit)
	g.size = size
	switch {
	case unit == "" && g.quantity == table.Power:
		g.size = 1
		g.assumed = true
	case quantity != g.quantity || table.MayBeMega(unit):
		example := map[table.Quantity]string{table.Power: "mW", table.Energy: "kWh"}[g.quantity]
		return nil, notice.Errorf("%s: %s has no unit that is beyond doubt", s.Path, c).Fix("give it as in %s", asColumn(c.at, c.meaning+"["+example+"]"))
	}
	return g, nil
}

// checkWatts refuses a column with no unit whose values are likelier kilowatts or milliwatts.
func (g *gauge) checkWatts(s *table.Reader) error {
	const leastPeak, mostPeak = 5, 5000 // a small board, and a server of several cards
	peak := 0.0
	for _, cell := range s.Column(g.at) {
		if v, _, ok := g.mark.Number(cell); ok {
			peak = max(peak, v)
		}
	}
	if peak == 0 || peak >= leastPeak && peak <= mostPeak {
		return nil
	}
	return notice.Errorf("%s: %s has no unit, and values up to %g may not be watts", s.Path, g.column, peak).Fix("give it as in %s, or with kW or mW", asColumn(g.at, "power[W]"))
}

// resolution is the least step that it can show.
func (g *gauge) resolution() float64 { return g.size * math.Pow10(-g.most) }

// read gives nil for a cell that says it has no value.
func (g *gauge) read(row table.Row) (*float64, error) {
	const (
		impossibleWatts = 1e9
		blankFrom       = 1 << 47 // DCGM's marks for a missing value
	)
	if g == nil || table.Missing(row.Cell(g.at)) {
		return nil, nil
	}
	cell := row.Cell(g.at)
	v, unit, ok := g.mark.Number(cell)
	size := g.size
	if ok && unit != "" && unit != g.cellUnit {
		var quantity table.Quantity
		quantity, size = table.Unit(unit)
		ok = quantity == g.quantity && !table.MayBeMega(unit)
	}
	switch {
	case !ok:
		return nil, fmt.Errorf("%s holds %s, which is not a number written like those above it; correct it, or leave the cell empty", g.column, notice.Quote(cell))
	case v >= blankFrom && (g.quantity == table.Power || v < blankFrom+16 || v > 9e18):
		return nil, nil
	case v < 0 || g.quantity == table.Power && v*size > impossibleWatts:
		return nil, fmt.Errorf("%s holds %s, which no device can have drawn; correct it, or leave the cell empty", g.column, notice.Quote(cell))
	}
	return new(v * size), nil
}

// cutShort reports whether the cell of a last row with no line end lacks its own end.
func (g *gauge) cutShort(row table.Row) bool {
	if g == nil || !row.Unended || g.at != len(row.Cells)-1 {
		return false
	}
	_, unit, _ := g.mark.Number(row.Cell(g.at))
	return unit != g.cellUnit || g.fewest == g.most && g.mark.Decimals(row.Cell(g.at)) < g.fewest
}
