package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/conclave/conclave/internal/render/markdown"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

func (a *app) newRunCommands() []*cobra.Command {
	return []*cobra.Command{
		a.newRunsCommand(),
		a.newShowCommand(),
		a.newCancelCommand(),
		a.newRetryCommand(),
		a.newDeleteCommand(),
		a.newStatsCommand(),
	}
}

func (a *app) newRunsCommand() *cobra.Command {
	var options starter.ListOptions
	command := a.newCommand("runs", "List runs", cobra.NoArgs,
		func(ctx context.Context, client *starter.Client, _ []string) error {
			page, err := client.List(ctx, options)
			if err != nil {
				return err
			}
			var rows [][]string
			for _, summary := range page.Runs {
				cost := summary.Usage.Cost()
				if summary.Status == run.Running {
					cost = ""
				}
				rows = append(rows, []string{summary.RunID, string(summary.Status),
					summary.Started.Local().Format(time.DateOnly + " 15:04"), cost,
					text.EscapeMarkdown(text.TruncateLine(summary.Title, 50))})
			}
			if len(rows) == 0 {
				a.printNotice("No runs.")
			}
			if page.Next != "" {
				defer a.printNotice("More runs match; increase --limit to list them.")
			}
			return a.printResult(page, markdown.FormatTable([]string{"Run", "Status", "Started", "Cost", "Title"}, rows))
		})
	flags := command.Flags()
	flags.StringVar((*string)(&options.Kind), "kind", "", "only runs of this `KIND`, such as council")
	flags.StringVar((*string)(&options.Status), "status", "", "only runs with this `STATUS`, such as failed")
	flags.StringVar(&options.Search, "search", "",
		"only runs with all these `WORDS` in their id, question, context, options or file names")
	flags.IntVar(&options.Limit, "limit", 20, "list at most `N` runs")
	flags.BoolVar(&a.options.Local, "local", false, "list the local engine's runs even when a cluster is configured")
	return a.addJSONFlag(command)
}

func (a *app) newShowCommand() *cobra.Command {
	wait, format := false, ""
	command := a.newCommand("show RUN", "Print a run", cobra.ExactArgs(1),
		func(ctx context.Context, client *starter.Client, args []string) (err error) {
			if format != "" {
				if format, err = run.ParseChoice("format", format, []string{"md", "html"}); err != nil {
					return err
				}
			}
			var envelope run.Envelope
			if wait {
				envelope, err = a.waitForRun(ctx, client, run.Envelope{RunID: args[0]})
			} else {
				envelope, err = client.Get(ctx, args[0])
			}
			if err == nil {
				envelope, err = client.LoadReviews(ctx, envelope)
			}
			if err == nil && (a.jsonOutput || format != "") {
				envelope, err = client.LoadFullOutputs(ctx, envelope)
			}
			if err != nil {
				return err
			}
			if format != "" {
				return a.exportRecord(envelope, format)
			}
			return a.printRun(envelope, true)
		})
	command.Flags().BoolVar(&wait, "wait", false, "wait until it ends or needs a person")
	command.Flags().StringVar(&format, "format", "", "export a decision record, as `md|html`")
	a.addJSONFlag(command).MarkFlagsMutuallyExclusive("json", "format")
	return command
}

func (a *app) newCancelCommand() *cobra.Command {
	return a.addJSONFlag(a.newCommand("cancel RUN", "Stop a run, keeping what it has finished", cobra.ExactArgs(1),
		func(ctx context.Context, client *starter.Client, args []string) error {
			envelope, err := client.Cancel(ctx, args[0])
			if err != nil {
				return err
			}
			if envelope.Status.Open() {
				return a.printResult(
					envelope,
					"Run `"+envelope.RunID+"` has a pending cancellation, which takes effect when a worker processes it.\n",
				)
			}
			return a.printResult(
				envelope,
				"Run `"+envelope.RunID+"` is "+string(envelope.Status)+", after "+envelope.Usage.String()+".\n",
			)
		}))
}

func (a *app) newRetryCommand() *cobra.Command {
	var overrides run.Common
	command := a.newCommand("retry RUN", "Resume a failed, cancelled or expired run", cobra.ExactArgs(1),
		func(ctx context.Context, client *starter.Client, args []string) error {
			envelope, err := client.Retry(ctx, args[0], starter.RetryOptions{
				MaxCost: overrides.MaxCost, Provider: overrides.Provider, Model: overrides.Model, Models: overrides.Models,
				Effort: overrides.Effort,
			})
			if err != nil {
				return err
			}
			return a.followRun(ctx, client, envelope)
		})
	addModelFlags(command, &overrides)
	return a.addFollowFlags(command)
}

func (a *app) newDeleteCommand() *cobra.Command {
	return a.newCommand("delete RUN...", "Delete finished runs permanently", cobra.MinimumNArgs(1),
		func(ctx context.Context, client *starter.Client, args []string) error {
			for _, id := range args {
				if err := client.Delete(ctx, id); err != nil {
					return err
				}
				a.printNotice("Deleted %s.", id)
			}
			return nil
		})
}
