package model

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	// writtenTo matches the parameters that say where an engine writes. What is there may look like weights.
	writtenTo = regexp.MustCompile(`(?i)(^|[_-])(cache|save|offload|download|dump|log|output)([_-]|$)`)
	// loadedFrom matches those whose file is weights, whatever it is called.
	loadedFrom = regexp.MustCompile(`(?i)(^|[_-])(lora|model|mmproj|adapter|draft|vector)s?([_-]|$)`)
)

// Digests holds the Digest of local weights, by their paths as written.
type Digests map[string]string

// AddNamedIn adds those that an engine's parameters name at any depth, such as adapters and draft models.
func (d Digests) AddNamedIn(params map[string]any) {
	encoded, _ := json.Marshal(params) // they are stored as JSON too
	d.search("", gjson.ParseBytes(encoded))
}

func (d Digests) search(parameter string, value gjson.Result) {
	if writtenTo.MatchString(parameter) {
		return
	}
	if strings.HasPrefix(value.Str, "{") && gjson.Valid(value.Str) {
		value = gjson.Parse(value.Str)
	}
	switch {
	case value.IsArray():
		for _, item := range value.Array() {
			d.search(parameter, item)
		}
	case value.IsObject():
		for key, field := range value.Map() {
			d.search(key, field)
		}
	case value.Str != "":
		d.add(parameter, value.Str)
		// Engines also take NAME=PATH, PATH:SCALE and PATH,PATH.
		for part := range strings.FieldsFuncSeq(value.Str, func(r rune) bool { return strings.ContainsRune("=:,", r) }) {
			d.add(parameter, strings.TrimSpace(part))
		}
	}
}

func (d Digests) add(parameter, path string) {
	info, err := os.Stat(path)
	if err != nil || d[path] != "" {
		return
	}
	if !info.IsDir() && !partOfModel.MatchString(filepath.Base(path)) && !loadedFrom.MatchString(parameter) {
		return
	}
	digest := Digest(path)
	if digest != "" {
		d[path] = digest
	}
}
