package workload

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// A Question is a prompt as its file has it, before any tag or cut, with the answers that count as right.
type Question struct {
	// Row is its place among the file's prompts, from 1, whatever the order in which they are sent.
	Row  int
	Text string
	// Messages is nil unless its line has them.
	Messages []json.RawMessage
	Answers  []string
}

// AnswerKeys name the column of answers, the preferred one first.
func AnswerKeys() []string { return []string{"answer", "answers", "target", "reference"} }

// answerColumn is -1 if there is none.
func answerColumn(names []string) int {
	for _, key := range AnswerKeys() {
		i := columnOf(names, key)
		if i >= 0 {
			return i
		}
	}
	return -1
}

func answersOfCell(cell string) []string {
	answer := strings.TrimSpace(cell)
	if answer == "" {
		return nil
	}
	return []string{answer}
}

// answersOfJSON takes a text, a number, a boolean or a list of those. It refuses nothing else,
// as only a run that is scored needs answers.
func answersOfJSON(raw []byte) (answers []string) {
	for _, value := range gjson.ParseBytes(raw).Array() {
		switch value.Type {
		case gjson.String, gjson.Number, gjson.True, gjson.False:
			answers = append(answers, answersOfCell(value.String())...)
		}
	}
	return answers
}

// questionsOf takes rows in their file's order.
func questionsOf(rows []promptRow) []Question {
	questions := make([]Question, len(rows))
	for i, r := range rows {
		questions[i] = Question{Row: i + 1, Text: strings.TrimSpace(r.prompt), Messages: r.more.messages, Answers: r.answers}
	}
	return questions
}

// SetQuestions says what each prompt was in its file.
func (f *File) SetQuestions(questions []Question) { f.questions = questions }

// Questions is those of the measured prompts.
func (f *File) Questions() []Question { return f.questions[:min(f.used, len(f.questions))] }
