package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// refuseRepeats finds a flag that takes one value and is given two, of which pflag would
// keep the last in silence. It sets no flag, and leaves all other faults to the real parse.
func refuseRepeats(cmd *cobra.Command, args []string) error {
	given := map[string]string{}
	var refusal error
	_ = cmd.Flags().ParseAll(args, func(flag *pflag.Flag, value string) error {
		_, isList := flag.Value.(pflag.SliceValue)
		earlier, seen := given[flag.Name]
		if seen && !isList && earlier != value {
			refusal = errRepeated(flag.Name)
		}
		given[flag.Name] = value
		return refusal
	})
	return refusal
}

// errRepeated quotes neither value, as one may be a secret.
func errRepeated(flag string) error {
	return fmt.Errorf("--%s takes one value, and is given two; drop one, or run the command once for each", flag)
}
