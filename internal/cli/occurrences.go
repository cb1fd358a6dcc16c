package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/conclave/conclave/run"
)

// flagOccurrence is one use of a flag on the command line.
type flagOccurrence struct {
	flag  *pflag.Flag
	value string
	// argIndex is the number of positional arguments before the flag.
	argIndex int
}

// listFlagOccurrences parses args again without setting anything, since pflag keeps neither repeats nor positions.
func listFlagOccurrences(command *cobra.Command, args []string) (occurrences []flagOccurrence, err error) {
	if command.DisableFlagParsing {
		return nil, nil
	}
	if _, args, err = command.Root().Find(args); err != nil {
		return nil, err
	}
	flags := pflag.NewFlagSet(command.Name(), pflag.ContinueOnError)
	flags.AddFlagSet(command.Flags())
	err = flags.ParseAll(args, func(flag *pflag.Flag, value string) error {
		occurrences = append(occurrences, flagOccurrence{flag, value, flags.NArg()})
		return nil
	})
	return occurrences, err
}

// checkRepeatedFlags rejects a single-valued flag that has two values, of which pflag would keep the last.
// A flag is multi-valued if it is a slice, or if its usage says "repeatable".
func checkRepeatedFlags(occurrences []flagOccurrence) error {
	values := map[string]string{}
	for _, occurrence := range occurrences {
		flag := occurrence.flag
		if _, isSlice := flag.Value.(pflag.SliceValue); isSlice || strings.Contains(flag.Usage, "repeatable") {
			continue
		}
		if earlier, isRepeated := values[flag.Name]; isRepeated && earlier != occurrence.value {
			return run.Invalid("--%s takes one value, and was given twice with different values", flag.Name)
		}
		values[flag.Name] = occurrence.value
	}
	return nil
}
