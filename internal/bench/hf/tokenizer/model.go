package tokenizer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

type modelSpec struct {
	Type         string          `json:"type"`
	Vocab        json.RawMessage `json:"vocab"`
	Merges       json.RawMessage `json:"merges"`
	UnkToken     *string         `json:"unk_token"`
	UnkID        *int            `json:"unk_id"`
	FuseUnk      bool            `json:"fuse_unk"`
	ByteFallback bool            `json:"byte_fallback"`
	IgnoreMerges bool            `json:"ignore_merges"`
	Dropout      float64         `json:"dropout"`
	Prefix       string          `json:"continuing_subword_prefix"`
	Suffix       string          `json:"end_of_word_suffix"`
	MaxWordChars int             `json:"max_input_chars_per_word"`
}

func (s *modelSpec) build() (counter, error) {
	// Early files, such as GPT-2's and BERT's, name no type.
	is := func(name string, looksSo bool) bool { return s.Type == name || s.Type == "" && looksSo }
	switch {
	case is("BPE", s.Merges != nil):
		return newBPE(s)
	case is("Unigram", bytes.HasPrefix(s.Vocab, []byte("["))):
		return newUnigram(s)
	case is("WordPiece", s.MaxWordChars > 0):
		return newWordPiece(s)
	}
	return nil, unsupported("model", s.Type)
}

func (s *modelSpec) ids() (ids map[string]int32, err error) {
	if json.Unmarshal(s.Vocab, &ids) != nil || len(ids) == 0 {
		return nil, errVocabulary
	}
	return ids, nil
}

var errVocabulary = errors.New("its vocabulary is empty or damaged")

// byteToken is the name under which byte_fallback looks for a byte.
func byteToken(b int) string { return fmt.Sprintf("<0x%02X>", b) }
