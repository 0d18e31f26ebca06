package llem

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/wattmark/wattmark/internal/bench/spec"
)

func isRange(n *yaml.Node) bool {
	return n.Kind == yaml.MappingNode && len(n.Content) > 0 && slices.Contains([]string{"min", "max", "num", "log", "pow2"}, strings.ToLower(n.Content[0].Value))
}

// spread lists a range's values, rounded if they must be whole. An engine's argument
// is taken to be so if both ends are written as whole numbers, with room between them.
func spread(given map[string]any, k spec.Key, room int) (values []any, err error) {
	ends, scale := lowerKeys(given), ""
	for _, name := range []string{"log", "pow2"} {
		inner, ok := ends[name].(map[string]any)
		if ok && len(given) == 1 {
			ends, scale = lowerKeys(inner), name
		}
	}
	low, hasLow := spec.Number(ends["min"])
	high, hasHigh := spec.Number(ends["max"])
	num, hasNum := ends["num"].(int)
	switch {
	case !hasLow || !hasHigh || scale == "pow2" && len(ends) != 2 || scale != "pow2" && (!hasNum || len(ends) != 3):
		return nil, fmt.Errorf("a range is {min, max, num}, {log: {min, max, num}} or {pow2: {min, max}}, each with a number, and num a whole one")
	case low > high || math.IsInf(high-low, 0):
		return nil, fmt.Errorf("the range's min is above its max; swap them")
	case scale != "" && low <= 0:
		return nil, fmt.Errorf("a %s range must begin above 0; raise its min", scale)
	case hasNum && num < 2 && (num < 1 || low != high):
		return nil, fmt.Errorf("a range has both its ends, so num must be 2 or more")
	case num > room:
		return nil, fmt.Errorf("this range takes the sweep past the limit of %d cells; lower its num", maxCells)
	}
	_, wholeLow := ends["min"].(int)
	_, wholeHigh := ends["max"].(int)
	whole := k.Kind == spec.Integer || strings.HasSuffix(k.Path, ".engine_params") && wholeLow && wholeHigh && high-low >= float64(num) && low >= 1
	add := func(v float64) {
		// Less the last digits, so that a tenth is 0.1, and 10 is not 10.000000000000002.
		v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', 14, 64), 64)
		if whole {
			v = math.Round(v)
		}
		var value any = v
		if wholeLow && wholeHigh && v == math.Trunc(v) && math.Abs(v) < 1<<53 {
			value = int(v)
		}
		if len(values) == 0 || values[len(values)-1] != value {
			values = append(values, value)
		}
	}
	for i := range num {
		share := float64(i) / float64(max(num-1, 1))
		if scale == "log" {
			add(math.Pow(low, 1-share) * math.Pow(high, share))
		} else {
			add(low*(1-share) + high*share)
		}
	}
	if scale == "pow2" {
		for v := math.Exp2(math.Ceil(math.Log2(low))); v <= high; v *= 2 {
			add(v)
		}
		if len(values) == 0 {
			return nil, fmt.Errorf("no power of two lies from %s to %s; widen the range", spec.Text(low), spec.Text(high))
		}
	}
	return values, nil
}

func lowerKeys(m map[string]any) map[string]any {
	lowered := map[string]any{}
	for name, v := range m {
		lowered[strings.ToLower(name)] = v
	}
	return lowered
}
