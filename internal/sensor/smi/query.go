package smi

import (
	"context"
	"fmt"
	"math"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// answerTime allows for a driver that must first wake its cards.
	answerTime = 20 * time.Second
	csv        = "--format=csv,noheader,nounits"
)

// A round is one line for each card, as cells by field, by UUID.
type round map[string]map[string]string

func (r round) add(fields []string, line string) (uuid string) {
	cells := strings.Split(line, ",")
	if len(cells) != len(fields) {
		return ""
	}
	row := make(map[string]string, len(cells))
	for i, cell := range cells {
		row[fields[i]] = strings.TrimSpace(cell)
	}
	uuid = row["uuid"]
	if uuid != "" {
		r[uuid] = row
	}
	return uuid
}

func number(cell string) (float64, bool) {
	digits, _, _ := strings.Cut(cell, " ")
	v, err := strconv.ParseFloat(digits, 64)
	return v, err == nil && v >= 0 && !math.IsInf(v, 0)
}

func query(fields []string) string { return "--query-gpu=" + strings.Join(fields, ",") }

func (s *source) run(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	cmd := exec.CommandContext(ctx, s.program, args...)
	cmd.WaitDelay = time.Second
	out, err := cmd.CombinedOutput() // it prints its errors on stdout
	if err != nil {
		said := strings.Join(strings.Fields(string(out[:min(len(out), 300)])), " ")
		return string(out), fmt.Errorf("nvidia-smi failed (%w): %s", err, said)
	}
	return string(out), nil
}

var invalidField = regexp.MustCompile(`Field "([^"]+)" is not a valid field`)

// ask queries the fields once, less those that this driver refuses.
func (s *source) ask(ctx context.Context, fields []string) (answered []string, cards round, err error) {
	for {
		out, err := s.run(ctx, query(fields), csv)
		if m := invalidField.FindStringSubmatch(out); m != nil && slices.Index(fields, m[1]) > 0 {
			fields = slices.DeleteFunc(fields, func(f string) bool { return f == m[1] })
			continue
		}
		cards = round{}
		for line := range strings.Lines(out) {
			cards.add(fields, line)
		}
		return fields, cards, err
	}
}
