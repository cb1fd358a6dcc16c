package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
)

// wrapArgumentValidator replaces the errors of validate, which give only argument counts, with the command's syntax.
func wrapArgumentValidator(validate cobra.PositionalArgs) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if validate(command, args) == nil {
			return nil
		}
		syntax := command.Parent().CommandPath() + " " + command.Use
		for count := range slices.Backward(args) {
			if validate(command, args[:count]) == nil {
				return fmt.Errorf("unexpected argument %q; usage: %s", args[count], syntax)
			}
		}
		return fmt.Errorf("missing argument; usage: %s", syntax)
	}
}
