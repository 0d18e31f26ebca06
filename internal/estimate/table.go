package estimate

import (
	"fmt"
	"slices"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/table"
)

// This file reads tables of tasks: with their joules to record them, or without to estimate them.

// The titles that columns go by, best first.
const (
	inputTitles     = "inputtokens inputlength prompttokens contexttokens requesttokens numprefilltokens promptevalcount input"
	outputTitles    = "outputtokens outputlength completiontokens generatedtokens responsetokens numdecodetokens evalcount output"
	magnitudeTitles = "magnitude"
	modelTitles     = "model modelname"
	energyTitles    = "energy"
	outcomeTitles   = "ok success succeeded"
)

type column struct {
	table.Field
	mark table.Mark
}

type sizeTable struct {
	*table.Sheet
	input, output, magnitude, outcome column
}

func openTable(path string, decimal table.Mark, example string) (_ *sizeTable, err error) {
	s, err := table.Open(path)
	if err != nil {
		return nil, err
	}
	t := &sizeTable{Sheet: s}
	for _, c := range []struct {
		into   *column
		titles string
	}{{&t.input, inputTitles}, {&t.output, outputTitles}, {&t.magnitude, magnitudeTitles}, {&t.outcome, outcomeTitles}} {
		if err == nil {
			c.into.Field, err = t.Find(c.titles)
		}
	}
	switch {
	case err != nil:
	case t.input.At >= 0 && t.output.At >= 0:
		t.magnitude.At = -1
		t.input.mark, err = s.Mark(t.input.At, decimal)
		if err == nil {
			t.output.mark, err = s.Mark(t.output.At, decimal)
		}
	case t.magnitude.At >= 0:
		t.magnitude.mark, err = s.Mark(t.magnitude.At, decimal)
	default:
		err = t.lacksColumns(example)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return t, nil
}

func (t *sizeTable) lacksColumns(example string) error {
	return fmt.Errorf("%s: it needs a header with the columns input_tokens,output_tokens%s or magnitude%[2]s, and has %.40[3]q", t.Path, example, t.Header[:min(len(t.Header), 12)])
}

// size gives the zero Size for a row that is to be skipped.
func (t *sizeTable) size(row table.Row) (s Size, err error) {
	if cell := row.Cell(t.outcome.At); cell != "" {
		if succeeded, ok := table.Truth(cell); !ok {
			return s, t.notA("true or false", row, t.outcome)
		} else if !succeeded {
			return s, nil
		}
	}
	if c := t.magnitude; c.At >= 0 {
		var ok bool
		var unit string
		s.Magnitude, unit, ok = c.mark.Number(row.Cell(c.At))
		if !ok || unit != "" {
			return s, t.notA("number", row, c)
		}
	} else if s.Input, err = t.count(row, t.input); err == nil {
		s.Output, err = t.count(row, t.output)
	}
	if err == nil && s != (Size{}) {
		if err := s.Check(); err != nil {
			return s, t.At(row.Line, "%w", err)
		}
	}
	return s, err
}

func (t *sizeTable) notA(what string, row table.Row, c column) error {
	return t.At(row.Line, "%s under %s is not a %s; correct or remove the line", notice.Quote(row.Cell(c.At)), notice.Quote(c.Title), what)
}

func (t *sizeTable) count(row table.Row, c column) (int, error) {
	n, ok := c.mark.Count(row.Cell(c.At), maxTokens)
	if !ok {
		return 0, t.notA("count of tokens", row, c)
	}
	return n, nil
}

// ReadTable makes a profile of a table's rows, with their joules as given. It skips those that
// failed or have size 0. model may be empty. decimal, if it is not 0, is the decimal mark.
func ReadTable(path, model string, decimal table.Mark) (p *Profile, skipped int, err error) {
	const example = ",energy_j"
	t, err := openTable(path, decimal, example)
	if err != nil {
		return nil, 0, err
	}
	defer t.Close()
	var energy column
	energy.Field, err = t.Find(energyTitles)
	if err == nil && energy.At < 0 {
		if err = t.lacksColumns(example); slices.Contains(t.Header, "above_idle_j") {
			err = fmt.Errorf("%s is an export, which lacks the run's setup; give the result folder itself", path)
		}
	}
	if err == nil {
		energy.mark, err = t.Mark(energy.At, decimal)
	}
	if err != nil {
		return nil, 0, err
	}
	var rows []Row
	err = t.EachRecord(func(row table.Row) error {
		size, err := t.size(row)
		if err != nil || size == (Size{}) {
			skipped++
			return err
		}
		joules, err := t.joules(row, energy)
		rows = append(rows, Row{size, &joules})
		if err == nil && len(rows) > MaxRows {
			err = t.At(row.Line, "a profile holds %d rows; give a sample of them", MaxRows)
		}
		return err
	})
	if err == nil && len(rows) == 0 {
		err = fmt.Errorf("%s: every row failed or has a size of 0; give the tasks' sizes", path)
	}
	if err != nil {
		return nil, 0, err
	}
	return NewProfile(Setup{Basis: Unstated, Method: Given, Model: model}, rows), skipped, nil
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
	case !ok || !within(v*size, -maxJoules, maxJoules):
		return 0, t.notA("number of joules", row, c)
	}
	return v * size, nil
}
