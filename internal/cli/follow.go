package cli

import (
	"context"
	"os"

	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

// followRun waits for the run, unless --detach is set, and prints it.
func (a *app) followRun(ctx context.Context, client *starter.Client, envelope run.Envelope) (err error) {
	if !a.detach {
		if envelope, err = a.waitForRun(ctx, client, envelope); err != nil {
			return err
		}
		if envelope.Review() != nil && !a.jsonOutput && isTerminal(a.stdin) && isTerminal(a.stdout) {
			return a.promptForDecision(ctx, client, envelope)
		}
	}
	return a.printRun(envelope, false)
}

// waitForRun waits for a run, with live progress in a terminal.
func (a *app) waitForRun(ctx context.Context, client *starter.Client, started run.Envelope) (run.Envelope, error) {
	if started.Status != "" && !started.Status.Open() {
		return started, nil
	}
	id := started.RunID
	var onProgress func(run.Envelope)
	view := newProgressView(a.stderr)
	if isTerminal(a.stderr) && os.Getenv("TERM") != "dumb" {
		onProgress = view.drawFrame
	} else if started.Kind.IsStrategy() || started.Kind == run.Governance || started.Kind == run.Calibration {
		a.printNotice("Run %s is in progress.", id)
	}
	envelope, err := client.Wait(ctx, id, onProgress)
	view.clearFrame()
	if ctx.Err() != nil {
		a.printNotice(
			"\nThe run continues in the background.\n  Reattach: conclave show %s --wait\n  Cancel:   conclave cancel %[1]s",
			id,
		)
		return envelope, exitInterrupted
	}
	return envelope, err
}
