package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/notice"
)

// Preview is what a run would do.
type Preview struct {
	Settings       any
	Commands, GPUs []string
	MemoryGB       figures.Figure
	Warnings       notice.List
}

// Plan writes a preview for a person to read.
func Plan(w io.Writer, v Preview, style Style) error {
	s := &screen{style: style}
	settings, err := json.Marshal(v.Settings)
	if err != nil {
		return err
	}
	s.line(s.paint(bold, "Settings"))
	s.settings("", gjson.ParseBytes(settings))
	if len(v.Commands) > 0 {
		s.line("\n" + s.paint(bold, "Commands") + " (each run has a port and a name of its own)")
		for _, c := range v.Commands {
			s.line("  " + Printable(c))
		}
	}
	s.line("\n" + s.paint(bold, "GPU memory"))
	if e := v.MemoryGB.Estimate; e != nil {
		s.prose("  ", fmt.Sprintf("About %s GB (modelled) for the weights and one batch's key-value cache. An engine needs some more, and vLLM, SGLang and TensorRT-LLM take most of what is free.", FormatNumber(e.Value)))
	} else {
		s.prose("  ", "The estimate is unknown: "+v.MemoryGB.Reason+".")
	}
	if len(v.GPUs) > 0 {
		s.prose("  ", "It would use and count "+strings.Join(v.GPUs, ", ")+".")
	}
	s.notes(v.Warnings)
	return s.writeTo(w)
}

func (s *screen) settings(prefix string, section gjson.Result) {
	section.ForEach(func(key, value gjson.Result) bool {
		if value.IsObject() {
			s.settings(prefix+key.Str+".", value)
		} else {
			s.line(Printable(fmt.Sprintf("  %s%s: %s", prefix, key.Str, cmp.Or(value.String(), value.Raw))))
		}
		return true
	})
}
