package cli

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/study/compare"
	"github.com/wattmark/wattmark/internal/view/report"
)

// gating is the flags that compare and check share.
type gating struct {
	above, below            []string
	json, markdown, verbose bool
}

func (g *gating) registerOutput(cmd *cobra.Command, jsonUsage string) {
	cmd.Flags().BoolVar(&g.json, "json", false, jsonUsage)
	cmd.Flags().BoolVar(&g.markdown, "markdown", false, markdownUsage)
	cmd.MarkFlagsMutuallyExclusive("json", "markdown")
}

func (g *gating) limits(parse func(direction, text string) (compare.Limit, error)) ([]compare.Limit, error) {
	var limits []compare.Limit
	for i, text := range slices.Concat(g.above, g.below) {
		direction := aggregate.Above
		if i >= len(g.above) {
			direction = aggregate.Below
		}
		l, err := parse(direction, text)
		if err != nil {
			return nil, fmt.Errorf("--fail-%s: %w", direction, err)
		}
		limits = append(limits, l)
	}
	return limits, nil
}

func (g *gating) show(env Environment, document any, summary func(io.Writer, report.Style) error) error {
	if g.json {
		return outputError(store.EncodeJSON(env.Stdout, document))
	}
	style := env.style(env.Stdout, g.verbose)
	style.Markdown = g.markdown
	return outputError(summary(env.Stdout, style))
}
