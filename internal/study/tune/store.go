package tune

import (
	"fmt"
	"io"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
)

func (s underWay) store(t *aggregate.Tuning) error {
	if t.Winner != nil {
		err := s.series.Study().WriteFile(aggregate.WinnerFile, func(w io.Writer) error {
			_, err := io.WriteString(w, File(t.Winner))
			return err
		})
		if err != nil {
			return err
		}
	}
	return t.Write(s.series.Study())
}

// File is a setting as an experiment file, or "" for nil.
func File(c *aggregate.Choice) string {
	if c == nil {
		return ""
	}
	text := spec.Document(c.Config).YAML()
	if c.PowerLimitW == nil && c.ClockMHz == nil {
		return text
	}
	advice := "# Run this with --change-gpus. To keep a card so, as root:\n"
	if c.PowerLimitW != nil {
		advice += fmt.Sprintf("#   nvidia-smi -i GPU -pl %g\n", *c.PowerLimitW)
	}
	if c.ClockMHz != nil {
		advice += fmt.Sprintf("#   nvidia-smi -i GPU -lgc %d,%[1]d\n", *c.ClockMHz)
	}
	return advice + text
}
