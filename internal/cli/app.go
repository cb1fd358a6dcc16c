// Package cli implements the command line: it parses arguments, calls starter and prints the results.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

// exitCode is an error that sets the exit status and prints no message.
type exitCode int

const (
	exitRejected    exitCode = 1
	exitUsage       exitCode = 2
	exitFailed      exitCode = 3
	exitWaiting     exitCode = 4
	exitInterrupted exitCode = 130
)

func (c exitCode) Error() string { return fmt.Sprint("exit status ", int(c)) }

// getExitError returns the exit code for status, or nil for success.
func getExitError(status run.Status) error {
	switch status {
	case run.Rejected:
		return exitRejected
	case run.Failed, run.Cancelled:
		return exitFailed
	case run.Waiting:
		return exitWaiting
	}
	return nil
}

// app holds the state shared by all commands.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	home           datadir.Home
	// options configures client. A command may change it before client is created.
	options starter.Options
	client  *starter.Client
	// interrupted is closed by Ctrl-C.
	interrupted <-chan struct{}
	// jsonOutput and detach hold --json and --detach of the current command.
	jsonOutput, detach bool
	// flagOccurrences and positionalCount describe the order of the command line.
	flagOccurrences []flagOccurrence
	positionalCount int
	// idleStdin is set if standard input was open and had no data when the run started.
	idleStdin <-chan chunk
}

// Main runs the command line, and returns the exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second Ctrl-C ends the process at once.

	a := &app{stdin: stdin, stdout: stdout, stderr: stderr, interrupted: ctx.Done()}
	isParsed := false
	root := a.newRootCommand()
	root.PersistentPreRunE = func(command *cobra.Command, positional []string) (err error) {
		// Cobra checks these only after this hook, too late to count as bad usage.
		if err := command.ValidateFlagGroups(); err != nil {
			return err
		}
		if a.flagOccurrences, err = listFlagOccurrences(command, args); err != nil {
			return err
		}
		if err := checkRepeatedFlags(a.flagOccurrences); err != nil {
			return err
		}
		isParsed, a.positionalCount = true, len(positional)
		a.options.Binary, _ = os.Executable() // Without it, the engine comes from PATH.
		a.options.Passphrase = a.promptForPassphrase
		a.home, err = datadir.Locate()
		return err
	}
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if a.client != nil {
		a.client.Close()
	}
	var code exitCode
	if lateErr := a.checkLateStdin(); lateErr != nil && (err == nil || errors.As(err, &code)) {
		err = lateErr
	}
	switch {
	case err == nil || errors.As(err, &code):
		return int(code)
	case ctx.Err() != nil:
		return int(exitInterrupted)
	case !isParsed:
		a.printNotice("conclave: %v\nSee `%s --help`.", err, command.CommandPath())
		return int(exitUsage)
	}
	a.printNotice("conclave: %v", err)
	if run.IsInvalid(err) {
		return int(exitUsage)
	}
	return int(exitFailed)
}

func (a *app) newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "conclave",
		Short:         "Ask several models, review and check code, and hold a coding agent's dangerous commands",
		Version:       datadir.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	hideBooleanValuesInUsage(root)
	cobra.EnableCommandSorting = false
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Deliberate", append(a.newStrategyCommands(), a.newCalibrateCommand())},
		{"Govern", a.newGovernanceCommands()},
		{"Check code", a.newPipelineCommands()},
		{"Work with runs", a.newRunCommands()},
		{"Set up", a.newSetupCommands()},
		{"The engine", a.newEngineCommands()},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	return root
}

// commandHandler is the implementation of a command.
type commandHandler func(ctx context.Context, client *starter.Client, args []string) error

// newCommand returns a command that creates the client and passes it to handler.
func (a *app) newCommand(use, short string, args cobra.PositionalArgs, handler commandHandler) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: wrapArgumentValidator(args),
		RunE: func(command *cobra.Command, args []string) (err error) {
			if a.client, err = starter.New(a.options); err != nil {
				return err
			}
			return handler(command.Context(), a.client, args)
		}}
}

// addJSONFlag adds the --json flag.
func (a *app) addJSONFlag(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&a.jsonOutput, "json", false, "print JSON")
	return command
}

// printNotice writes a line to standard error. It strips control characters, because args may be untrusted.
func (a *app) printNotice(format string, args ...any) {
	fmt.Fprintln(a.stderr, text.StripControlCharacters(fmt.Sprintf(format, args...)))
}
