package model

import (
	"fmt"
	"regexp"
	"strconv"
)

var shardName = regexp.MustCompile(`(?i)^(.*)-\d{5}-of-(\d{5})(\.gguf)$`)

// Shards gives the paths of all the shards of a GGUF, from that of one. Any other path stands alone.
func Shards(path string) []string {
	parts := shardName.FindStringSubmatch(path)
	if parts == nil {
		return []string{path}
	}
	stem, total, extension := parts[1], parts[2], parts[3]
	count, _ := strconv.Atoi(total)
	paths := make([]string, max(count, 1))
	for i := range paths {
		paths[i] = fmt.Sprintf("%s-%05d-of-%s%s", stem, i+1, total, extension)
	}
	return paths
}
