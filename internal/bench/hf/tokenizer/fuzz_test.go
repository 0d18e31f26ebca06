package tokenizer

import (
	"testing"
	"unicode/utf8"
)

// A file that is accepted counts any text, the same each time, and nothing as none.
func FuzzFile(f *testing.F) {
	for _, file := range []string{
		withModel(`"added_tokens":[{"content":"<s>","rstrip":true,"normalized":true}],"pre_tokenizer":{"type":"ByteLevel"},"normalizer":{"type":"Replace","pattern":{"String":" "},"content":"_"},`),
		`{"pre_tokenizer":{"type":"Metaspace","replacement":"_","prepend_scheme":"first"},"model":{"unk_id":0,"byte_fallback":true,"vocab":[["?",0],["a",-1],["_ab",-2]]}}`,
		`{"normalizer":{"type":"Precompiled","precompiled_charsmap":"CAAAAAAEAABhAQAAeAA="},"model":{"max_input_chars_per_word":9,"continuing_subword_prefix":"#","vocab":{"a":0,"#b":1}}}`,
	} {
		f.Add([]byte(file), "ab <s> café\xff")
	}
	f.Fuzz(func(t *testing.T, file []byte, text string) {
		tokenizer, err := parse(file)
		if err != nil {
			return
		}
		if n, cached := tokenizer.Count(text), tokenizer.Count(text); n < 0 || n != cached || tokenizer.Count("") != 0 {
			t.Fatalf("got %d, and then %d", n, cached)
		}
	})
}

// An expression that is accepted finds, word by word, what it finds in the whole text.
func FuzzRegex(f *testing.F) {
	f.Add(`(?i:'s|'ll)|[^\r\n\p{L}]?\p{L}+|\d{1,3}| ?[^\s[a-c]]+\n*`, "It'S 1234 é\n")
	f.Add(`(ab)?a|.b*`, "aab")
	f.Fuzz(func(t *testing.T, expression, text string) {
		if utf8.ValidString(text) && len(text) <= 64 {
			checkWords(t, expression, text)
		}
	})
}
