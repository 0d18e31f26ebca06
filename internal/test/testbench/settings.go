package testbench

import (
	"os"
	"path/filepath"
	"regexp"
)

// Settings lists the values of the constants in package setting, from its source. It panics if
// that cannot be read, as it is also called outside any one test.
func Settings() (names []string) {
	constant := regexp.MustCompile(`notice\.Setting = "(.*)"`)
	files, _ := filepath.Glob(filepath.Join(Root(), "internal", "notice", "setting", "*.go")) // the pattern is sound
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			panic(err)
		}
		for _, match := range constant.FindAllSubmatch(source, -1) {
			names = append(names, string(match[1]))
		}
	}
	if len(names) == 0 {
		panic("package setting has no constants")
	}
	return names
}
