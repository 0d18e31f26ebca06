package dcgm

import (
	"math"
	"slices"
	"strings"
)

// A card is the series of one physical GPU: its own first, then by MIG instance.
type card []series

// value is the card's value of a field, unless DCGM marks it as missing.
//
// Under MIG a card's reading is repeated for each slice, with slightly different
// values and in no fixed order. The same slice is taken every time, so that the
// counter never seems to step back.
func (c card) value(field string) (float64, bool) {
	for _, s := range c {
		if s.field == field && !s.blank() {
			return s.value, true
		}
	}
	return 0, false
}

// bySlice is each MIG instance's value of a field that slices have of their own.
// On a shared slice, its own value comes first, and then each pod's part of it.
func (c card) bySlice(field string) map[string]float64 {
	values := map[string]float64{}
	for _, s := range c {
		if _, seen := values[s.instance]; !seen && s.field == field && s.instance != "" && !s.blank() {
			values[s.instance] = s.value
		}
	}
	return values
}

// lists reports whether the exporter collects a field, missing or not.
func (c card) lists(field string) bool {
	return slices.ContainsFunc(c, func(s series) bool { return s.field == field })
}

// powered reports whether the exporter collects its energy or power.
func (c card) powered() bool {
	return slices.ContainsFunc(c, func(s series) bool { return givesEnergy(s.field) })
}

// label is the first value that any series has for one.
func (c card) label(of func(labels) string) string {
	for _, s := range c {
		if v := of(s.labels); v != "" {
			return v
		}
	}
	return ""
}

// blank recognises DCGM's marks for a missing value. dcgm_structs.h puts them at
// the top 16 values of an int32 and an int64, and from 2^47 up for a double.
func (s series) blank() bool {
	const int32Blank, fp64Blank, int64Blank = 0x7ffffff0, 1 << 47, 0x7ffffffffffffff0
	v := s.value
	huge := float64(fp64Blank)
	if strings.HasSuffix(s.field, "_VIOLATION") { // 2^47 ns is only 39 hours
		huge = int64Blank
	}
	// DCGM does not look at this field's own status, so a driver that lacks it gives 0 W.
	if s.field == fieldInstant && v == 0 {
		return true
	}
	return math.IsNaN(v) || v < 0 || v >= huge || v >= int32Blank && v <= math.MaxInt32
}
