package workload

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
)

// A LengthMix is kinds of request, such as short chats and long summaries, and how common each is.
type LengthMix []RequestKind

// A RequestKind is the lengths of some share of the requests, by AIPerf's names.
type RequestKind struct {
	Input        int     `json:"isl"`
	InputStddev  float64 `json:"isl_stddev,omitempty"`
	Output       int     `json:"osl"`
	OutputStddev float64 `json:"osl_stddev,omitempty"`
	Percent      float64 `json:"prob"`
}

// draw picks a kind, and then both of its lengths.
func (m LengthMix) draw(r *rand.Rand) (input, output int) {
	left := 100 * r.Float64()
	var kind RequestKind
	for _, k := range m {
		if k.Percent > 0 && left >= 0 {
			kind = k
		}
		left -= k.Percent
	}
	input = drawNormal(r, kind.Input, kind.InputStddev)
	return input, drawNormal(r, kind.Output, kind.OutputStddev)
}

// Longest is the highest mean of the prompts, and that of the replies.
func (m LengthMix) Longest() (input, output int) {
	for _, k := range m {
		input = max(input, k.Input)
		output = max(output, k.Output)
	}
	return input, output
}

// ParseLengthMix reads AIPerf's three forms: 256|10,128:60;2048,512:40, or [(256,128):60,(2048,512):40],
// or {"pairs": [{"isl": 256, "osl": 128, "prob": 100}]}. An error reads on from the setting's name.
func ParseLengthMix(text string, mostTokens int) (mix LengthMix, err error) {
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		mix, err = kindsInJSON(text)
	} else {
		mix, err = kindsInText(text)
	}
	if err != nil {
		return nil, err
	}
	var total float64
	for i, k := range mix {
		longest := max(float64(k.Input), float64(k.Output), k.InputStddev, k.OutputStddev)
		if min(k.Input, k.Output) < 1 || min(k.InputStddev, k.OutputStddev, k.Percent) < 0 || longest > float64(mostTokens) {
			return nil, fmt.Errorf("has a number out of range in kind %d; give lengths from 1 to %d, and nothing negative", i+1, mostTokens)
		}
		total += k.Percent
	}
	if math.Abs(total-100) > 1e-4 {
		return nil, fmt.Errorf("has shares that add up to %.6g; give percentages that add up to 100", total)
	}
	return mix, nil
}

func kindsInJSON(text string) (LengthMix, error) {
	var document struct{ Pairs LengthMix }
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if !json.Valid([]byte(text)) || decoder.Decode(&document) != nil {
		return nil, errors.New(`is not JSON like {"pairs": [{"isl": 256, "isl_stddev": 10, "osl": 128, "prob": 100}]}; check its keys, and quote it for the shell`)
	}
	return document.Pairs, nil
}

var kindInText = regexp.MustCompile(`^(\d{1,9})(?:\|(\d*\.?\d+))?\s*,\s*(\d{1,9})(?:\|(\d*\.?\d+))?\s*:\s*(\d*\.?\d+)$`)

func kindsInText(text string) (mix LengthMix, err error) {
	text = strings.TrimSpace(text)
	separators := ";"
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = strings.ReplaceAll(text[1:len(text)-1], ")", "")
		separators = "("
	}
	for part := range strings.SplitSeq(text, separators) {
		part = strings.Trim(part, ", \t\r\n")
		if part == "" {
			continue
		}
		fields := kindInText.FindStringSubmatch(part)
		if fields == nil {
			return nil, fmt.Errorf("has %.40q as kind %d; write each as IN,OUT:PERCENT with ; between, and quote it all for the shell", part, len(mix)+1)
		}
		var numbers [6]float64
		for i, field := range fields {
			numbers[i], _ = strconv.ParseFloat(field, 64) // one that is left out is 0
		}
		mix = append(mix, RequestKind{Input: int(numbers[1]), InputStddev: numbers[2], Output: int(numbers[3]), OutputStddev: numbers[4], Percent: numbers[5]})
	}
	return mix, nil
}
