// Package tokenizer counts tokens as Hugging Face's tokenizers library does, from a
// tokenizer.json, or as llama.cpp does, from a GGUF file. It refuses a file with any
// part that it does not know, since a count that is nearly right would pass for exact.
//
// A file's truncation and padding are not applied: they are left over from training,
// and servers turn them off. Characters newer than Go's Unicode tables are taken for
// neither letters, digits nor symbols.
package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"
)

// counter is what remains of the pipeline from some stage on.
type counter func(text string) int

// Tokenizer is safe for concurrent use.
type Tokenizer struct {
	// Special is how many tokens an engine adds to a prompt, such as the one that marks its start.
	Special int

	// Added tokens are cut out of the text both before and after it is normalized.
	raw, normalized addedTokens
	normalize       normalizer
	// first counts the piece that begins the text, and rest any other.
	first, rest counter
}

// Count is the number of tokens in text, without the special ones that a post-processor would add.
func (t *Tokenizer) Count(text string) int {
	if !utf8.ValidString(text) {
		text = string([]rune(text)) // as JSON carries it to a server
	}
	return t.raw.count(text, func(part string, partLeads bool) int {
		return t.normalized.count(t.normalize(part), func(piece string, pieceLeads bool) int {
			if partLeads && pieceLeads {
				return t.first(piece)
			}
			return t.rest(piece)
		})
	})
}

func parse(data []byte) (*Tokenizer, error) {
	var file struct {
		Version      string            `json:"version"`
		Added        []addedToken      `json:"added_tokens"`
		Normalizer   *normalizerSpec   `json:"normalizer"`
		PreTokenizer *preTokenizerSpec `json:"pre_tokenizer"`
		Processor    *processorSpec    `json:"post_processor"`
		Model        *modelSpec        `json:"model"`
	}
	err := json.Unmarshal(data, &file)
	if file.Version != "" && file.Version != "1.0" { // it is set even if other fields did not fit
		return nil, unsupported("format version", file.Version)
	}
	if err != nil {
		return nil, fmt.Errorf("it is not a tokenizer.json (%w)", err)
	}
	if file.Model == nil {
		return nil, errors.New("it is not a tokenizer.json, as it has no model")
	}
	if err := checkSteps(file.Normalizer, file.PreTokenizer); err != nil {
		return nil, err
	}
	t := &Tokenizer{Special: file.Processor.added()}
	t.normalize, err = file.Normalizer.build()
	if err != nil {
		return nil, err
	}
	model, err := file.Model.build()
	if err != nil {
		return nil, err
	}
	t.rest, err = file.PreTokenizer.build(model)
	if err != nil {
		return nil, err
	}
	t.first, err = file.PreTokenizer.buildFirst(t.rest, file.Normalizer)
	if err != nil {
		return nil, err
	}
	for _, token := range file.Added {
		if token.Normalized {
			t.normalized.add(t.normalize(token.Content), token)
		} else {
			t.raw.add(token.Content, token)
		}
	}
	return t, nil
}

func unsupported(part, name string) error {
	return fmt.Errorf("its %s %.200q is not supported", part, name)
}
