package model

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
)

const maxHeaderBytes = 100_000_000 // safetensors' own limit, which serves for GGUF too

type tensor struct {
	Dtype   string    `json:"dtype"`
	Shape   []uint64  `json:"shape"`
	Offsets [2]uint64 `json:"data_offsets"`
}

func readSafetensors(path string) (tensors map[string]tensor, err error) {
	file, size, err := open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var length uint64
	if binary.Read(file, binary.LittleEndian, &length) != nil || length > maxHeaderBytes || int64(length) > size-8 {
		return nil, damaged(path, "safetensors")
	}
	var entries map[string]json.RawMessage
	if json.NewDecoder(io.LimitReader(file, int64(length))).Decode(&entries) != nil {
		return nil, damaged(path, "safetensors")
	}
	delete(entries, "__metadata__")
	tensors = map[string]tensor{}
	for name, entry := range entries {
		var t tensor
		if json.Unmarshal(entry, &t) != nil || t.Offsets[0] > t.Offsets[1] || t.Offsets[1] > uint64(size-8)-length {
			return nil, damaged(path, "safetensors")
		}
		tensors[name] = t
	}
	return tensors, nil
}

func open(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	var file *os.File
	if err == nil && !info.Mode().IsRegular() {
		return nil, 0, fmt.Errorf("%s is not a plain file; give the model's own file", path)
	}
	if err == nil {
		file, err = os.Open(path)
	}
	if err != nil {
		return nil, 0, fmt.Errorf("the model's weights cannot be read: %w", err)
	}
	return file, info.Size(), nil
}

func damaged(path, format string) error {
	return fmt.Errorf("%s is cut short, or is not a %s file with a header of at most %d MB; download it again (in a git clone, run: git lfs pull)", path, format, maxHeaderBytes/1_000_000)
}

// safetensorsSize improves on the size that c implies with what the headers say.
func safetensorsSize(paths []string, c config) (Size, error) {
	// Neither masks and tables that an engine makes anew, nor what unpacks weights, are parameters.
	buffer := regexp.MustCompile(`\.(attn|attention)\.(masked_)?bias$|\.(inv_freq|position_ids)$`)
	unpacking := regexp.MustCompile(`[._](qzeros|scales|biases|g_idx|zero_point|scale(_inv|_2)?|weight_shape|weight_format|SCB|absmax|quant_map)$|\.quant_state\.`)
	var count parameterCount
	var bytes float64
	exact := true
	quantised := c.quantised()
	tied := c.tied()
	for _, path := range paths {
		tensors, err := readSafetensors(path)
		if err != nil {
			return Size{}, err
		}
		for name, t := range tensors {
			if buffer.MatchString(name) || tied && name == "lm_head.weight" {
				continue
			}
			bytes += float64(t.Offsets[1] - t.Offsets[0])
			if quantised && unpacking.MatchString(name) {
				continue
			}
			n := c.packing(name, t)
			exact = exact && n > 0
			for _, side := range t.Shape {
				n *= float64(side)
			}
			count.all += n
			if strings.Contains(name, ".experts.") {
				count.experts += n
			}
		}
	}
	size := c.size()
	size.WeightBytes = whole(bytes)
	if exact {
		size.Parameters, size.ActiveParameters = count.counts(c.experts())
	}
	return size, nil
}

// packing is the number of parameters in one element of a tensor, or 0 if unknown.
func (c config) packing(name string, t tensor) float64 {
	if slices.Contains([]string{"F64", "F32", "F16", "BF16", "F8_E4M3", "F8_E5M2"}, t.Dtype) {
		// bitsandbytes can keep packed weights in a column of any dtype.
		if len(t.Shape) == 2 && t.Shape[1] == 1 && c.quantised() {
			return 0
		}
		return 1
	}
	q := c.Get("quantization_config")
	bits := 0.0
	switch q.Get("quant_method").Str {
	case "gptq", "awq":
		if !q.Get("dynamic").IsObject() { // which sets bits layer by layer
			bits = q.Get("bits").Num
		}
	case "compressed-tensors":
		groups := q.Get("config_groups.@values").Array()
		if len(groups) == 1 {
			bits = groups[0].Get("weights.num_bits").Num
		}
	case "mxfp4":
		bits = 4
	case "bitsandbytes":
		bits = 8
		if q.Get("load_in_4bit").Bool() {
			bits = 4
		}
	}
	switch {
	case bits <= 0:
		return 0
	case t.Dtype == "I8" && !strings.HasSuffix(name, "_packed"):
		return 1
	}
	return map[string]float64{"U8": 8, "I32": 32}[t.Dtype] / bits
}
