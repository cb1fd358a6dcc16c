package cli

import (
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// addRunFlags adds the flags of every command that starts a run.
func (a *app) addRunFlags(command *cobra.Command, common *run.Common) *cobra.Command {
	a.addFollowFlags(command).Flags().StringVar(&common.ID, "id", "",
		"the run's `ID`; with the same input it returns that run, and with other input it is refused")
	return command
}

func (a *app) addFollowFlags(command *cobra.Command) *cobra.Command {
	a.addJSONFlag(command).Flags().BoolVar(&a.detach, "detach", false, "print the run and return, without waiting")
	return command
}

// addModelFlags adds the flags that choose models and cap their cost.
func addModelFlags(command *cobra.Command, common *run.Common) {
	flags := command.Flags()
	flags.StringVar(&common.Provider, "provider", "", "put every seat on this `PROVIDER`")
	flags.Func("model", "use `MODEL` or PROVIDER/MODEL; with several, seats take them in turn (repeatable)",
		func(model string) error {
			if common.Model == "" {
				common.Model = model
			} else {
				common.Models = append(common.Models, model)
			}
			return nil
		})
	flags.StringVar((*string)(&common.Effort), "effort", "",
		"the reasoning effort `LEVEL` of every call: low, medium or high")
	addMaxCostFlag(command, &common.MaxCost, "send no call that could take the run past `USD` (default 5)")
}

func addMaxCostFlag(command *cobra.Command, cost **float64, usage string) {
	command.Flags().Func("max-cost", usage, func(value string) error {
		amountUSD, err := strconv.ParseFloat(strings.TrimPrefix(value, "$"), 64)
		if err != nil {
			return run.Invalid("expected an amount in US dollars, such as 0.50")
		}
		*cost = &amountUSD
		return nil
	})
}

// readTextArgs joins args with spaces, or reads standard input if args is "-".
func (a *app) readTextArgs(args []string) (string, error) {
	if len(args) != 1 || args[0] != "-" {
		joined := strings.Join(args, " ")
		if err := text.ValidateUTF8(joined); err != nil {
			return "", run.Invalid("invalid arguments: %v", err)
		}
		return joined, nil
	}
	return a.readInterruptibly(func() (string, error) {
		return readText(a.stdin, "standard input", 4*run.MaxInputBytes, "1 MiB")
	})
}

// readInterruptibly calls read, and returns exitInterrupted on Ctrl-C even if read is blocked.
func (a *app) readInterruptibly(read func() (string, error)) (string, error) {
	var content string
	done := make(chan error, 1)
	go func() {
		var err error
		content, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return content, err
	case <-a.interrupted:
		return "", exitInterrupted
	}
}

// readText returns an error as soon as input exceeds maxBytes.
func readText(input io.Reader, name string, maxBytes int, limitLabel string) (string, error) {
	return readAndDecode(text.DecodeStrict, input, name, maxBytes, limitLabel)
}

func readAndDecode(
	decode func([]byte) (string, error),
	input io.Reader,
	name string,
	maxBytes int,
	limitLabel string,
) (string, error) {
	data, err := io.ReadAll(io.LimitReader(input, int64(maxBytes)+1))
	if err != nil {
		return "", run.Invalid("read %s: %v", name, err)
	}
	if len(data) > maxBytes {
		return "", run.Invalid("%s is too large: the limit is %s", name, limitLabel)
	}
	content, err := decode(data)
	if err != nil {
		return "", run.Invalid("%s: %v", name, err)
	}
	return content, nil
}
