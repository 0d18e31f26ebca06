package quality

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Reference is the replies that others are held against.
type Reference struct {
	dir    string
	digest string
	// texts has the first reply to each thing that was asked.
	texts     map[string]string
	questions map[string]bool
	// unusable says why nothing can be held against it.
	unusable error
}

// HowToBeGreedy is the fix for sampled replies.
const HowToBeGreedy = "set sampling_preset: deterministic, or a temperature of 0"

// NoReference is one that does not exist, for that reason.
func NoReference(why error) *Reference { return &Reference{unusable: why} }

// ReadReference takes the replies of the run in dir.
func ReadReference(dir string) *Reference {
	replies, err := ReadReplies(dir)
	if err != nil {
		return NoReference(fmt.Errorf("in the reference, %w", err))
	}
	ref := &Reference{dir: dir, digest: Digest(replies), texts: map[string]string{}, questions: map[string]bool{}}
	for _, r := range slices.Backward(replies) {
		if r.Sampled {
			ref.unusable = errors.New("the reference's replies were sampled, so others differ from them by chance; " + HowToBeGreedy)
		}
		if !r.failed() {
			ref.texts[r.Asked] = strings.TrimSpace(r.Text)
			ref.questions[r.Question] = true
		}
	}
	if len(ref.texts) == 0 {
		ref.unusable = errors.New("every request of the reference failed")
	}
	return ref
}

// Err says why no run can be held against it, or is nil.
func (ref *Reference) Err() error { return ref.unusable }

// agreement marks each reply by whether it is the reference's to the very same request. A failed
// request disagrees. One that the reference did not answer is left out.
func (ref *Reference) agreement(replies []Reply) (Marks, error) {
	if ref.unusable != nil {
		return nil, ref.unusable
	}
	marks := marking{}
	askedOtherwise := map[string]Reply{}
	for _, r := range replies {
		want, asked := ref.texts[r.Asked]
		switch {
		case r.Sampled:
			return nil, errors.New("its replies were sampled, so they differ from any others by chance; " + HowToBeGreedy)
		case asked:
			marks.add(r.Question, markOf(!r.failed() && strings.TrimSpace(r.Text) == want))
		case ref.questions[r.Question]:
			askedOtherwise[r.Question] = r
		}
	}
	// The questions that are left would be no fair sample: a limit on length spares the short ones.
	for question, r := range askedOtherwise {
		if marks[question] == nil {
			return nil, whyAskedOtherwise(r)
		}
	}
	if len(marks) == 0 {
		return nil, errors.New("it has no prompt in common with the reference; give both the same file of prompts, order and task.random_seed")
	}
	return marks.means(), nil
}

func whyAskedOtherwise(r Reply) error {
	if r.Tagged {
		return errors.New("its prompts began with other tags than the reference's, or had other limits; give both the same lengths and order, and task.dataset.repeat_prompts or one task.dataset.prompt_salt")
	}
	return errors.New("its prompts were not sent as the reference's were; give both the same task.max_input_tokens, task.max_output_tokens and task.dataset.repeat_prompts")
}
