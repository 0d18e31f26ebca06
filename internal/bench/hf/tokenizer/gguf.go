package tokenizer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/hf/model"
)

// This file writes the vocabulary of a GGUF file as a tokenizer.json, so as to count as llama.cpp does.

type object = map[string]any

// The ways in which models' own tokenizer.json files split text into words.
const (
	contractions = `(?i:'s|'t|'re|'ve|'m|'ll|'d)`
	spaces       = `|\s*[\r\n]+|\s+(?!\S)|\s+`
	llama3Words  = contractions + `|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*` + spaces
	qwenWords    = contractions + `|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*` + spaces
	upper, lower = `[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`, `[\p{Ll}\p{Lm}\p{Lo}\p{M}]`
	lowerWord    = `[^\r\n\p{L}\p{N}]?` + upper + `*` + lower + `+`
	upperWord    = `[^\r\n\p{L}\p{N}]?` + upper + `+` + lower + `*`
	tekkenWords  = lowerWord + `|` + upperWord + `|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*` + spaces
	gpt4oWords   = lowerWord + contractions + `?|` + upperWord + contractions + `?|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*` + spaces
)

// splitting is what a GGUF file's name for its pre-tokenizer stands for.
type splitting struct {
	patterns []string // applied in turn
	// wholeWords says that a word in the vocabulary is one token, whatever the merges.
	wholeWords bool
	// addsStart is whether a prompt begins with a special token, where the file does not say.
	addsStart bool
}

func splittingOf(pre string) (s splitting, known bool) {
	switch pre {
	case "", "default":
		return splitting{patterns: []string{`[\p{P}$+<=>^~|]+`, gpt2Words, `\p{N}+`, `[0-9][0-9][0-9]`}}, true
	case "gpt-2", "phi-2", "mpt", "olmo", "jais":
		return splitting{patterns: []string{gpt2Words}}, true
	case "smollm", "starcoder", "refact", "command-r", "codeshell", "exaone":
		return splitting{patterns: []string{`\p{N}`, gpt2Words}}, true
	case "llama3", "llama-v3", "llama-bpe", "falcon3", "lfm2":
		return splitting{patterns: []string{llama3Words}, wholeWords: true, addsStart: true}, true
	case "dbrx", "smaug-bpe", "glm4", "chatglm-bpe":
		return splitting{patterns: []string{llama3Words}}, true
	case "qwen2", "deepseek-r1-qwen", "stablelm2":
		return splitting{patterns: []string{qwenWords}}, true
	case "qwen35":
		withMarks := strings.NewReplacer(`?\p{L}+`, `?[\p{L}\p{M}]+`, `[^\s\p{L}`, `[^\s\p{L}\p{M}`)
		return splitting{patterns: []string{withMarks.Replace(qwenWords)}}, true
	case "tekken":
		return splitting{patterns: []string{tekkenWords}, wholeWords: true, addsStart: true}, true
	case "gpt-4o", "llama4":
		return splitting{patterns: []string{gpt4oWords}}, true
	}
	return splitting{}, false
}

// OpenGGUF reads the tokenizer within a GGUF file.
func OpenGGUF(path string) (*Tokenizer, error) {
	vocabulary, err := model.ReadVocabulary(path)
	if err != nil {
		return nil, err
	}
	t, err := fromVocabulary(vocabulary)
	if err != nil {
		return nil, fmt.Errorf("the tokenizer in %s cannot be used: %w", path, err)
	}
	return t, nil
}

func fromVocabulary(v model.Vocabulary) (*Tokenizer, error) {
	ids := make(map[string]int, len(v.Tokens))
	for id, token := range v.Tokens {
		ids[token] = id
	}
	describe := describeBytePairs
	if v.Model != "gpt2" {
		describe = describePieces
	}
	file, addsStart, err := describe(v, ids)
	if err != nil {
		return nil, err
	}
	file["added_tokens"] = wholeTokens(v)
	data, _ := json.Marshal(file) // it holds only text, numbers and switches
	t, err := parse(data)
	if err != nil {
		return nil, err
	}
	if switchOf(v, "add_bos_token", addsStart) {
		t.Special++
	}
	if switchOf(v, "add_eos_token", false) {
		t.Special++
	}
	return t, nil
}

func switchOf(v model.Vocabulary, name string, usual bool) bool {
	on, stated := v.Switches[name]
	return on || !stated && usual
}

// wholeTokens are those that are cut out of the text before all else.
func wholeTokens(v model.Vocabulary) (tokens []addedToken) {
	const unknown, control, userDefined = 2, 3, 4
	for id, kind := range v.Types[:min(len(v.Types), len(v.Tokens))] {
		if v.Tokens[id] != "" && (kind == unknown || kind == control || kind == userDefined) {
			tokens = append(tokens, addedToken{Content: v.Tokens[id]})
		}
	}
	return tokens
}

func describeBytePairs(v model.Vocabulary, ids map[string]int) (file object, addsStart bool, err error) {
	s, known := splittingOf(v.Pre)
	if !known {
		return nil, false, unsupported("pre-tokenizer", v.Pre)
	}
	var steps []object
	for _, pattern := range s.patterns {
		steps = append(steps, object{"type": "Split", "behavior": "Isolated", "pattern": object{"Regex": pattern}})
	}
	steps = append(steps, object{"type": "ByteLevel", "add_prefix_space": false, "use_regex": false})
	return object{
		"pre_tokenizer": object{"type": "Sequence", "pretokenizers": steps},
		"model":         object{"type": "BPE", "vocab": ids, "merges": v.Merges, "ignore_merges": s.wholeWords},
	}, s.addsStart, nil
}

// describePieces is for SentencePiece, which joins the neighbours that make the token of highest score.
func describePieces(v model.Vocabulary, ids map[string]int) (file object, addsStart bool, err error) {
	if v.Model != "llama" {
		return nil, false, unsupported("model", v.Model)
	}
	if len(v.Scores) != len(v.Tokens) {
		return nil, false, errors.New("it has no score for each token")
	}
	var merges [][2]string
	for _, token := range v.Tokens {
		for at := range token {
			_, hasLeft := ids[token[:at]]
			_, hasRight := ids[token[at:]]
			if at > 0 && hasLeft && hasRight {
				merges = append(merges, [2]string{token[:at], token[at:]})
			}
		}
	}
	score := func(pair [2]string) float32 { return v.Scores[ids[pair[0]+pair[1]]] }
	slices.SortStableFunc(merges, func(a, b [2]string) int { return cmp.Compare(score(b), score(a)) })
	steps := []object{{"type": "Replace", "pattern": object{"String": " "}, "content": string(spaceMark)}}
	if switchOf(v, "add_space_prefix", true) {
		steps = append(steps, object{"type": "Prepend", "prepend": string(spaceMark)})
	}
	return object{
		"normalizer": object{"type": "Sequence", "normalizers": steps},
		"model":      object{"type": "BPE", "vocab": ids, "merges": merges, "byte_fallback": true},
	}, true, nil
}
