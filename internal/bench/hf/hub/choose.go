package hub

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func matching(names []string, pattern string) []string {
	re := regexp.MustCompile(pattern)
	return slices.DeleteFunc(slices.Clone(names), func(n string) bool { return !re.MatchString(n) })
}

// Weights picks one copy of a model's weights from its files. The first shard of
// a GGUF comes first. tag, if it is not "", asks for the GGUF of that quantisation or name.
func Weights(names []string, tag string) ([]string, error) {
	if tag == "" {
		for _, pattern := range []string{
			`^model(-\d+-of-\d+)?\.safetensors$`,
			`^model[^/]*\.safetensors$`,
			`^[^/]+\.safetensors$`,
			`^pytorch_model(-\d+-of-\d+)?\.bin$`,
			`^(pytorch_model|model|consolidated)[^/]*\.(bin|pt|pth)$`,
		} {
			found := matching(names, pattern)
			if len(found) > 0 {
				return found, allShards(found)
			}
		}
	}
	return chooseGGUF(names, tag)
}

func chooseGGUF(names []string, tag string) ([]string, error) {
	suffix := regexp.MustCompile(`(?i)(-\d+-of-\d+)?\.gguf$`)
	models := map[string][]string{}
	for _, name := range matching(names, `(?i)\.gguf$`) {
		// Neither a vision projector nor calibration data is a model.
		base := strings.ToLower(path.Base(name))
		if !strings.Contains(base, "mmproj") && !strings.HasPrefix(base, "imatrix") {
			stem := suffix.ReplaceAllString(name, "")
			models[stem] = append(models[stem], name)
		}
	}
	all := slices.Sorted(maps.Keys(models))
	found := all
	if tag != "" {
		// An underscore continues a tag: Q4_K is not Q4_K_M.
		quoted := regexp.QuoteMeta(strings.ToValidUTF8(suffix.ReplaceAllString(tag, ""), "?"))
		for _, pattern := range []string{`^%s$`, `(^|[-._/])%s$`, `(^|[-._/])%s[-./]`} {
			found = matching(all, "(?i)"+fmt.Sprintf(pattern, quoted))
			if len(found) > 0 {
				break
			}
		}
	}
	switch {
	case len(all) == 0 && tag == "":
		return nil, fmt.Errorf("it has no safetensors, PyTorch or GGUF weights among %s; choose a repository that has", Some(names))
	case len(all) == 0:
		return nil, fmt.Errorf("it has no GGUF file; leave out :%s, or choose a GGUF repository", tag)
	case len(found) == 0:
		return nil, fmt.Errorf("it has no GGUF file for %q; after the colon, name one of %s", tag, Some(all))
	case len(found) > 1:
		return nil, fmt.Errorf("it has several GGUF files; name one after a colon, as in org/name:Q4_K_M, from %s", Some(found))
	}
	files := models[found[0]]
	whole := found[0] + ".gguf"
	if slices.Contains(files, whole) { // some offer it in shards as well
		return []string{whole}, nil
	}
	slices.Sort(files)
	return files, allShards(files)
}

func allShards(files []string) error {
	shard := regexp.MustCompile(`-\d+-of-(\d+)\.\w+$`)
	for _, name := range files {
		m := shard.FindStringSubmatch(name)
		if m != nil {
			want, _ := strconv.Atoi(m[1])
			if len(files) < want {
				return fmt.Errorf("it has only %d of the %d shards of its weights; fetch the rest", len(files), want)
			}
		}
	}
	return nil
}

// companions are the configuration, tokenizer and code that go with the weights.
func companions(names, weights []string) []string {
	found := matching(names, `^(\d+_\w+/|additional_chat_templates/)?[^/]+\.(json|txt|model(\.v\d+)?|tiktoken|spm|bpe|jinja|py)$`)
	return slices.DeleteFunc(found, func(name string) bool {
		indexed, isIndex := strings.CutSuffix(name, ".index.json")
		return isIndex && path.Ext(indexed) != path.Ext(weights[0])
	})
}
