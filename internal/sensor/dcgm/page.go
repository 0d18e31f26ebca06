package dcgm

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// The fields that are read, by their names in the exporter's counters file.
const (
	fieldEnergy  = "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION" // mJ
	fieldPower   = "DCGM_FI_DEV_POWER_USAGE"              // W
	fieldInstant = "DCGM_FI_DEV_POWER_USAGE_INSTANT"      // W
	fieldLimit   = "DCGM_FI_DEV_POWER_MGMT_LIMIT"         // W
)

const (
	maxPageBytes = 32 << 20
	maxLineBytes = 1 << 20
)

var errNoUUID = errors.New("no UUID label, so its cards cannot be told apart; keep that label when relabelling")

// A card is what one page says about one physical GPU.
type card struct {
	labels map[string]string  // of all its series, with lower-case names
	values map[string]float64 // by field; one that DCGM marks as missing is absent
	listed map[string]bool    // by field, missing or not
}

// parsePage returns the cards on a metrics page, by UUID.
//
// Under MIG a card's reading is repeated for each slice, with slightly different
// values and in no fixed order. The same slice is taken every time, so that the
// counter never seems to step back.
func parsePage(page io.Reader) (map[string]*card, error) {
	wanted, err := wantedLines(page)
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(wanted))
	if err != nil {
		var bad expfmt.ParseError
		if errors.As(err, &bad) {
			err = errors.New(bad.Msg) // its line number counts only the lines kept
		}
		return nil, fmt.Errorf("a power or energy line is not in Prometheus format: %w", err)
	}

	type series struct {
		field  string
		labels map[string]string
		value  float64
	}
	var all []series
	for name, family := range families {
		for _, metric := range family.GetMetric() {
			labels := make(map[string]string, len(metric.GetLabel()))
			for _, l := range metric.GetLabel() {
				labels[strings.ToLower(l.GetName())] = l.GetValue()
			}
			all = append(all, series{fieldOf(name), labels, metric.GetUntyped().GetValue()})
		}
	}
	slices.SortStableFunc(all, func(a, b series) int { return cmp.Compare(a.labels["gpu_i_id"], b.labels["gpu_i_id"]) })

	cards := map[string]*card{}
	for _, s := range all {
		uuid := s.labels["uuid"]
		if uuid == "" {
			return nil, fmt.Errorf("%s has %w", s.field, errNoUUID)
		}
		c := cards[uuid]
		if c == nil {
			c = &card{labels: map[string]string{}, values: map[string]float64{}, listed: map[string]bool{}}
			cards[uuid] = c
		}
		maps.Copy(c.labels, s.labels)
		c.listed[s.field] = true
		if _, taken := c.values[s.field]; !taken && !isBlank(s.value) {
			c.values[s.field] = s.value
		}
	}
	return cards, nil
}

// fieldOf maps a metric name to the field it carries, or to "". The lower-case
// names are those of the exporter's 1.x-compatibility file.
func fieldOf(name string) string {
	switch name {
	case fieldEnergy, "dcgm_total_energy_consumption":
		return fieldEnergy
	case fieldPower, "dcgm_power_usage":
		return fieldPower
	case fieldInstant:
		return fieldInstant
	case fieldLimit:
		return fieldLimit
	}
	return ""
}

// wantedLines keeps the samples of our fields. Most of a page is other metrics,
// which would cost far more to parse than to skip.
func wantedLines(page io.Reader) ([]byte, error) {
	limited := &io.LimitedReader{R: page, N: maxPageBytes + 1}
	lines := bufio.NewScanner(limited)
	lines.Buffer(nil, maxLineBytes)
	var kept []byte
	for lines.Scan() {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		if end := bytes.IndexAny(line, "{ \t"); end > 0 && fieldOf(string(line[:end])) != "" {
			kept = append(append(kept, line...), '\n')
		}
	}
	if limited.N == 0 || errors.Is(lines.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("the page is over %d MiB, or has a line over %d MiB", maxPageBytes>>20, maxLineBytes>>20)
	}
	return kept, lines.Err()
}

// isBlank recognises DCGM's marks for a missing value. dcgm_structs.h puts them
// at the top 16 values of an int32 and an int64, and from 2^47 up for a double.
func isBlank(v float64) bool {
	const int32Blank, fp64Blank = 0x7ffffff0, 1 << 47
	return math.IsNaN(v) || v < 0 || v >= fp64Blank || v >= int32Blank && v <= math.MaxInt32
}
