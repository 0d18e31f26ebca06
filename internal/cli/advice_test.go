package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/advice"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestAdviceNamesOnlyWhatItsCommandTakes(t *testing.T) {
	schema, err := os.ReadFile(filepath.Join(testbench.Root(), "docs", "experiment.schema.json"))
	testbench.Must(t, err)
	flagName, keyName := regexp.MustCompile(`--([a-z-]+)`), regexp.MustCompile(`[a-z_]+(\.[a-z_]+)+`)
	for _, byCommand := range advice.Table() {
		for command, text := range byCommand {
			cmd, _, err := rootCommand(Environment{}).Find([]string{string(command)})
			testbench.Must(t, err)
			for _, match := range flagName.FindAllStringSubmatch(text, -1) {
				if cmd.Flags().Lookup(match[1]) == nil {
					t.Errorf("%s has no %s", command, match[0])
				}
			}
			for _, key := range keyName.FindAllString(text, -1) {
				if !gjson.GetBytes(schema, "properties."+strings.ReplaceAll(key, ".", ".properties.")).Exists() {
					t.Errorf("an experiment file has no key %s", key)
				}
			}
		}
	}
}
