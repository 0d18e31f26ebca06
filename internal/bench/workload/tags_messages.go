package workload

import (
	"encoding/json"
	"hash/crc32"
	"slices"
	"strings"
)

// This file tags recorded requests, and keeps what they share with each other.

// A systemCensus finds whether a file's requests have one system prompt between them. A server at
// work has such a one in its cache, so it needs no tag.
type systemCensus struct {
	first   json.RawMessage
	several bool
}

func (c *systemCensus) add(messages []json.RawMessage) {
	if len(messages) == 0 || !isSystem(messages[0]) {
		return
	}
	if c.first == nil {
		c.first = messages[0]
	}
	c.several = c.several || string(c.first) != string(messages[0])
}

// A tagPlace is the message from which an item's tag is to go, and the pass over its file.
type tagPlace struct{ from, pass int }

func (c *systemCensus) place(messages []json.RawMessage, pass int) tagPlace {
	if !c.several && len(messages) > 1 && isSystem(messages[0]) {
		return tagPlace{from: 1, pass: pass}
	}
	return tagPlace{pass: pass}
}

// tagFor numbers a text's tag. Within a pass, texts that begin alike get the same one, as their
// sharing is a part of what was recorded.
func tagFor(text string, pass int) int {
	const openingBytes = 64 // about one block of a cache
	opening := text[:min(len(text), openingBytes)]
	return int(crc32.ChecksumIEEE([]byte(opening))>>2) + pass
}

// inMessages copies messages, with a tag before the first text from that one on. number gives the
// tag's for that text.
func (t *Tags) inMessages(messages []json.RawMessage, from int, number func(text string) int) []json.RawMessage {
	if t == nil {
		return messages
	}
	for i, message := range messages[from:] {
		text := firstText(message)
		if !text.Exists() {
			continue
		}
		tag := strings.ReplaceAll(t.Before("", number(text.Str)), "\n", `\n`)
		afterQuote := text.Index + 1
		tagged := slices.Clone(messages)
		tagged[from+i] = slices.Concat(message[:afterQuote], json.RawMessage(tag), message[afterQuote:])
		return tagged
	}
	return messages
}

// BeforeAll puts the tag with that number before everything in an item, a system prompt included.
func (t *Tags) BeforeAll(item Item, n int) Item {
	if item.Messages == nil {
		item.Prompt = t.Before(item.Prompt, n)
		return item
	}
	item.Messages = t.inMessages(item.Messages, 0, func(string) int { return n })
	return item
}
