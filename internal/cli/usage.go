package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// hideBooleanValuesInUsage makes every command's usage list a boolean flag as --json, not --json[=true|false].
func hideBooleanValuesInUsage(root *cobra.Command) {
	printUsage := root.UsageFunc()
	root.SetUsageFunc(func(command *cobra.Command) error {
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if flag.Value.Type() == "bool" {
				// pflag adds the suffix only to a value that has IsBoolFlag, which the wrapper lacks.
				flag.Value = struct{ pflag.Value }{flag.Value}
			}
		})
		return printUsage(command)
	})
}
