package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A constant that is neither would never be spelt, and the advice that names it never given.
func TestEachSettingThatMessagesNameIsAFlagOrAKey(t *testing.T) {
	schema, err := os.ReadFile(filepath.Join(testbench.Root(), "docs", "experiment.schema.json"))
	testbench.Must(t, err)
	root := rootCommand(Environment{})
	for _, name := range testbench.Settings() {
		isKey := gjson.GetBytes(schema, "properties."+strings.ReplaceAll(name, ".", ".properties.")).Exists()
		if !isKey && !hasFlag(root, name) {
			t.Errorf("%s is no command's flag, and no key of a file", name)
		}
	}
}

func hasFlag(cmd *cobra.Command, name string) bool {
	for _, sub := range cmd.Commands() {
		if hasFlag(sub, name) {
			return true
		}
	}
	return cmd.Flags().Lookup(name) != nil
}
