package workload

import (
	"fmt"

	"github.com/wattmark/wattmark/internal/table"
)

func namesAPrompt(titles []string) bool { return len(promptColumns(titles)) > 0 }

func parseTable(t *table.Prose) (rows []promptRow, err error) {
	texts := textColumns(t.Header)
	source := columnOf(t.Header, sourceKey)
	output := outputColumn(t.Header)
	answer := answerColumn(t.Header)
	err = t.Each(func(row table.Row) (err error) {
		r := promptRow{source: row.Cell(source), answers: answersOfCell(row.Cell(answer))}
		r.prompt = promptFrom(func(key string) string { return row.Cell(texts[key]) })
		if r.prompt == "" {
			return fmt.Errorf("%q is empty; write the prompt there, or remove the line", t.Header[promptColumns(t.Header)[0]])
		}
		if output >= 0 {
			r.output, err = parseOutput(t.Header[output], row.Cell(output))
			if err != nil {
				return err
			}
		}
		rows, err = add(rows, r)
		return err
	})
	return rows, err
}
