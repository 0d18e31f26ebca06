// Package source reads tasks from outside, for package estimate: a profile's rows from a table or
// a run's result, and a trace from a table.
package source

import (
	"fmt"
	"math"
	"slices"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/table"
)

// The titles that columns go by, best first.
const (
	inputTitles     = "inputtokens inputlength prompttokens contexttokens requesttokens numprefilltokens promptevalcount input"
	outputTitles    = "outputtokens outputlength completiontokens generatedtokens responsetokens numdecodetokens evalcount output"
	magnitudeTitles = "magnitude"
	modelTitles     = "model modelname"
	energyTitles    = "energy"
	outcomeTitles   = "ok success succeeded"
)

const energyExample = ",energy_j"

type column struct {
	table.Field
	mark table.Mark
}

type sizeTable struct {
	*table.Reader
	input, output, magnitude, outcome column
}

// openTable finds the columns of sizes. example is what else a header needs, for an error.
func openTable(path string, decimal table.Mark, example string) (*sizeTable, error) {
	s, err := table.Open(path)
	if err != nil {
		return nil, err
	}
	t := &sizeTable{Reader: s}
	if err := t.findSizes(decimal, example); err != nil {
		s.Close()
		return nil, err
	}
	return t, nil
}

func (t *sizeTable) findSizes(decimal table.Mark, example string) (err error) {
	for _, c := range []struct {
		into   *column
		titles string
	}{{&t.input, inputTitles}, {&t.output, outputTitles}, {&t.magnitude, magnitudeTitles}, {&t.outcome, outcomeTitles}} {
		c.into.Field, err = t.Find(c.titles)
		if err != nil {
			return err
		}
	}
	var used []*column
	switch {
	case t.input.At >= 0 && t.output.At >= 0:
		t.magnitude.At = -1
		used = []*column{&t.input, &t.output}
	case t.magnitude.At >= 0:
		used = []*column{&t.magnitude}
	default:
		return t.lacksColumns(example)
	}
	for _, c := range used {
		c.mark, err = t.Mark(c.At, decimal)
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *sizeTable) lacksColumns(example string) error {
	return fmt.Errorf("%s: it needs a header with the columns input_tokens,output_tokens%s or magnitude%[2]s, and has %.40[3]q", t.Path, example, t.Header[:min(len(t.Header), 12)])
}

// size gives the zero Size for a row that is to be skipped.
func (t *sizeTable) size(row table.Row) (estimate.Size, error) {
	outcome := row.Cell(t.outcome.At)
	if outcome != "" {
		succeeded, ok := table.Truth(outcome)
		if !ok {
			return estimate.Size{}, t.notA("true or false", row, t.outcome)
		}
		if !succeeded {
			return estimate.Size{}, nil
		}
	}
	s, err := t.readSize(row)
	if err != nil || s == (estimate.Size{}) {
		return s, err
	}
	if err := s.Check(); err != nil {
		return s, t.At(row.Line, "%w", err)
	}
	return s, nil
}

func (t *sizeTable) readSize(row table.Row) (estimate.Size, error) {
	if t.magnitude.At >= 0 {
		magnitude, unit, ok := t.magnitude.mark.Number(row.Cell(t.magnitude.At))
		if !ok || unit != "" {
			return estimate.Size{}, t.notA("number", row, t.magnitude)
		}
		return estimate.Size{Magnitude: magnitude}, nil
	}
	input, err := t.count(row, t.input)
	if err != nil {
		return estimate.Size{}, err
	}
	output, err := t.count(row, t.output)
	return estimate.Size{Input: input, Output: output}, err
}

func (t *sizeTable) notA(what string, row table.Row, c column) error {
	return t.At(row.Line, "%s under %s is not a %s; correct or remove the line", notice.Quote(row.Cell(c.At)), notice.Quote(c.Title), what)
}

func (t *sizeTable) count(row table.Row, c column) (int, error) {
	n, ok := c.mark.Count(row.Cell(c.At), estimate.MaxTokens)
	if !ok {
		return 0, t.notA("count of tokens", row, c)
	}
	return n, nil
}

// FromTable makes a profile of a table's rows, with their joules as given. It skips those that
// failed or have size 0. model may be empty. decimal, if it is not 0, is the decimal mark.
func FromTable(path, model string, decimal table.Mark) (p *estimate.Profile, skipped int, err error) {
	t, err := openTable(path, decimal, energyExample)
	if err != nil {
		return nil, 0, err
	}
	defer t.Close()
	energy, err := t.findEnergy(decimal)
	if err != nil {
		return nil, 0, err
	}
	var rows []estimate.Row
	err = t.EachRecord(func(row table.Row) error {
		size, err := t.size(row)
		if err != nil || size == (estimate.Size{}) {
			skipped++
			return err
		}
		joules, err := t.joules(row, energy)
		rows = append(rows, estimate.Row{Size: size, Joules: &joules})
		if err == nil && len(rows) > estimate.MaxRows {
			err = t.At(row.Line, "a profile holds %d rows; give a sample of them", estimate.MaxRows)
		}
		return err
	})
	if err == nil && len(rows) == 0 {
		err = fmt.Errorf("%s: every row failed or has a size of 0; give the tasks' sizes", path)
	}
	if err != nil {
		return nil, 0, err
	}
	return estimate.NewProfile(estimate.Setup{Basis: estimate.Unstated, Method: estimate.Given, Model: model}, rows), skipped, nil
}

func (t *sizeTable) findEnergy(decimal table.Mark) (c column, err error) {
	c.Field, err = t.Find(energyTitles)
	switch {
	case err != nil:
		return c, err
	case c.At < 0 && slices.Contains(t.Header, "above_idle_j"):
		return c, fmt.Errorf("%s is an export, which lacks the run's setup; give the result folder itself", t.Path)
	case c.At < 0:
		return c, t.lacksColumns(energyExample)
	}
	c.mark, err = t.Mark(c.At, decimal)
	return c, err
}

func (t *sizeTable) joules(row table.Row, c column) (float64, error) {
	v, unit, ok := c.mark.Number(row.Cell(c.At))
	if unit == "" {
		unit = c.Unit
	}
	quantity, size := table.Unit(unit)
	switch {
	case ok && (quantity != table.Energy || table.MayBeMega(unit)):
		return 0, t.At(row.Line, "the unit of %s is missing or in doubt; name the column energy_j, energy_kj or energy_wh", notice.Quote(c.Title))
	case !ok || !(math.Abs(v*size) <= estimate.MaxJoules):
		return 0, t.notA("number of joules", row, c)
	}
	return v * size, nil
}
