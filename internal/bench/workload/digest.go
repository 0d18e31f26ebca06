package workload

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"
	"slices"
)

// A digest tells one file's prompts from another's of the same name. Results store it, so what
// goes into it may not change.

// digestOf goes by what is sent, however the file was saved.
func digestOf(rows []promptRow, withImages bool) string {
	sum := sha256.New()
	for _, r := range rows {
		fmt.Fprintf(sum, "%d:%s", len(r.prompt), r.prompt)
		if r.output > 0 {
			fmt.Fprintf(sum, ">%d:", r.output)
		}
		if withImages && r.image != "" {
			fmt.Fprintf(sum, "+%d:%s", len(r.image), r.image)
		}
		if withImages && len(r.images)+len(r.more.messages)+len(r.more.texts)+len(r.more.extra) > 0 {
			more, _ := json.Marshal([]any{r.images, r.more.messages, r.more.texts, r.more.extra}) // all of it was JSON
			fmt.Fprintf(sum, "&%d:%s", len(more), more)
		}
	}
	return shortDigest(sum)
}

// DigestOfAnswers goes by all of a file's questions, in whatever order. It is "" if none has an answer.
func DigestOfAnswers(questions []Question) string {
	answered := slices.DeleteFunc(slices.Clone(questions), func(q Question) bool { return len(q.Answers) == 0 })
	if len(answered) == 0 {
		return ""
	}
	slices.SortFunc(answered, func(a, b Question) int { return a.Row - b.Row })
	sum := sha256.New()
	for _, q := range answered {
		fmt.Fprintf(sum, "#%d", q.Row)
		for _, answer := range q.Answers {
			fmt.Fprintf(sum, ",%d:%s", len(answer), answer)
		}
	}
	return shortDigest(sum)
}

func digestOfText(text []byte) string {
	sum := sha256.New()
	sum.Write(text)
	return shortDigest(sum)
}

func shortDigest(sum hash.Hash) string { return fmt.Sprintf("%.8x", sum.Sum(nil)) }
