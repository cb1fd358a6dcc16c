package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/conclave/conclave/internal/temporal/connection"
	"github.com/conclave/conclave/internal/web"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

func (a *app) newUICommand() *cobra.Command {
	noOpen := false
	command := a.newCommand("ui [RUN]", "Open the runs, reviews and costs in a browser", cobra.MaximumNArgs(1),
		func(ctx context.Context, client *starter.Client, args []string) error {
			engine, err := client.PublishSettings(ctx)
			if err != nil {
				return err
			}
			if err := a.selectPageCluster(ctx, client); err != nil {
				return err
			}
			path := "/"
			if len(args) == 1 {
				path = web.GetRunPath(args[0])
			}
			link := engine.NewSignInURL(path)
			if _, err := fmt.Fprintln(a.stdout, link); err != nil || noOpen || !isTerminal(a.stdout) {
				return err
			}
			if err := web.OpenBrowser(ctx, link); err != nil {
				a.printNotice("Cannot open a browser (%v); open the URL manually.", err)
			}
			return nil
		})
	command.Flags().BoolVar(&noOpen, "no-open", false, "only print the link")
	return command
}

// selectPageCluster makes the page show this shell's cluster, or the local engine if it has none.
func (a *app) selectPageCluster(ctx context.Context, client *starter.Client) error {
	var variables map[string]string
	if connection.IsClusterConfigured(a.home, os.Getenv) {
		if _, err := client.List(ctx, starter.ListOptions{Limit: 1}); err != nil {
			return err
		}
		variables = web.CollectClusterVariables(os.Environ())
		a.printNotice("The page shows the runs and reviews of your cluster.")
	}
	engine, err := a.home.FindEngine(ctx)
	if err != nil {
		return err
	}
	// An older engine that is busy has no such route, and shows only its own runs.
	if err := engine.Send(ctx, web.ClusterPath, variables, nil); err != nil && variables != nil {
		return fmt.Errorf("send the cluster's settings to the engine: %w; run `conclave stop`, and try again", err)
	}
	return nil
}

func (a *app) exportRecord(envelope run.Envelope, format string) error {
	record, err := web.ExportRecord(envelope, format)
	if err == nil {
		_, err = io.WriteString(a.stdout, record)
	}
	return err
}
