// Command release builds Conclave's archives and their checksums into dist/.
// Run it from the repository root:
//
//	go run ./tools/release VERSION [--target OS/ARCH]...
package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

var allTargets = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64",
	"windows/arm64"}

func main() {
	if err := newReleaseCommand(".").Execute(); err != nil {
		os.Exit(1)
	}
}

func newReleaseCommand(root string) *cobra.Command {
	var targets []string
	cmd := &cobra.Command{
		Use:   "release VERSION",
		Short: "Build release archives and their checksums into dist/",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !regexp.MustCompile(`^v?\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`).MatchString(args[0]) {
				return fmt.Errorf("invalid version %q: expected a semantic version such as v1.2.3 or v1.2.3-rc.1",
					args[0])
			}
			for _, target := range targets {
				if !slices.Contains(allTargets, target) {
					return fmt.Errorf("unknown target %q: choose from %s", target, strings.Join(allTargets, ", "))
				}
			}
			cmd.SilenceUsage = true
			r := release{root: root, version: "v" + strings.TrimPrefix(args[0], "v"), progress: cmd.ErrOrStderr()}
			return r.publish(slices.Compact(slices.Sorted(slices.Values(targets))))
		},
	}
	cmd.Flags().StringSliceVar(&targets, "target", allTargets, "`OS/ARCH` to build; may be repeated")
	return cmd
}
