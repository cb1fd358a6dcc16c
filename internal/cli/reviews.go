package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/conclave/conclave/internal/render/markdown"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

func (a *app) newReviewsCommand() *cobra.Command {
	return a.addJSONFlag(a.newCommand("reviews", "List the reviews that are waiting for a person", cobra.NoArgs,
		func(ctx context.Context, client *starter.Client, _ []string) error {
			waitingRuns, err := client.Reviews(ctx)
			if err != nil {
				return err
			}
			type entry struct {
				RunID string `json:"runId"`
				Title string `json:"title"`
				*run.Review
			}
			entries := []entry{}
			var rows [][]string
			for _, envelope := range waitingRuns {
				review := envelope.Review()
				entries = append(entries, entry{envelope.RunID, envelope.Title, review})
				rows = append(rows, []string{envelope.RunID, strings.ToUpper(string(review.Severity)), review.Type,
					strings.TrimSuffix(max(time.Until(review.Deadline), time.Minute).Round(time.Minute).String(), "0s"),
					review.Assignee,
					review.OpenedAt.Local().Format("Jan 2 15:04:05"), text.EscapeMarkdown(text.TruncateLine(envelope.Title,
						40)), text.EscapeMarkdown(text.TruncateLine(review.Subject, 120))})
			}
			if len(rows) == 0 {
				a.printNotice("No review is waiting.")
			}
			return a.printResult(map[string]any{"reviews": entries},
				markdown.FormatTable([]string{"Run", "Severity", "For", "Time left", "Assignee", "Opened", "Title", "Subject"},
					rows))
		}))
}

func (a *app) newDecisionCommand(decisionType run.Ruling, short string) *cobra.Command {
	decision, skipConfirmation, wait := run.Decision{Decision: decisionType}, false, false
	command := a.newCommand(string(decisionType)+" RUN", short, cobra.ExactArgs(1),
		func(ctx context.Context, client *starter.Client, args []string) (err error) {
			if decision.Text, err = a.readTextArgs([]string{decision.Text}); err != nil {
				return err
			}
			if decisionType == run.Approve {
				if err := a.confirmApproval(ctx, client, args[0], &decision, skipConfirmation); err != nil {
					return err
				}
			}
			outcome, err := client.Decide(ctx, args[0], decision)
			if err != nil {
				return err
			}
			a.printNotice("%s", outcome.Message)
			if wait && outcome.Stood {
				return a.followRun(ctx, client, outcome.Run)
			}
			if a.jsonOutput {
				err = a.printJSON(struct {
					run.Envelope
					Stood   bool   `json:"stood"`
					Message string `json:"message"`
				}{outcome.Run, outcome.Stood, outcome.Message})
			}
			if err == nil && !outcome.Stood {
				return exitRejected
			}
			mayContinue := decisionType != run.Reject || outcome.Run.Kind != run.Governance && outcome.Run.Status.Open()
			if mayContinue && outcome.Run.Kind != run.ToolApproval {
				a.printNotice("Follow the run with `conclave show %s --wait`.", args[0])
			}
			return err
		})
	flags := command.Flags()
	flags.StringVar(&decision.Comment, "comment", "", "your reason or advice, as `TEXT`")
	flags.StringVar(&decision.ReviewID, "review", "", "answer only the review with this `ID`")
	flags.BoolVar(&wait, "wait", false, "follow the run after the decision")
	switch decisionType {
	case run.Approve:
		flags.BoolVar(&skipConfirmation, "yes", false, "skip the confirmation prompt")
		flags.BoolVar(&decision.ForSession, "for-session", false, "also allow a held call's rule for the agent's session")
		addMaxCostFlag(command, &decision.MaxCost, "set the run's cap to `USD`")
	case run.Revise:
		flags.StringVar(&decision.Text, "text", "",
			"the `TEXT` to use in place of the request or the answer; - reads standard input")
	}
	a.addSigningKeyFlag(command)
	return a.addJSONFlag(command)
}

// confirmApproval prints the open review, asks for confirmation and sets decision.ReviewID to that review.
func (a *app) confirmApproval(
	ctx context.Context,
	client *starter.Client,
	id string,
	decision *run.Decision,
	skipConfirmation bool,
) error {
	if !skipConfirmation && !isTerminal(a.stdin) {
		return run.Invalid("approve requires a terminal or --yes; `conclave show %s` prints the brief", id)
	}
	envelope, err := client.Get(ctx, id)
	review := envelope.Review()
	if err != nil || review == nil || decision.ReviewID != "" && decision.ReviewID != review.ID {
		// No review was shown, so target the most recent one, never one that opens concurrently.
		for _, entry := range slices.Backward(envelope.Audit) {
			if entry.Event == run.EventOpened {
				decision.ReviewID = cmp.Or(decision.ReviewID, entry.ReviewID)
			}
		}
		if err == nil && decision.ReviewID == "" && envelope.Status != run.Waiting {
			return run.Invalid("run %s is %s, and has no review to answer", id, envelope.Status)
		}
		decision.ReviewID = cmp.Or(decision.ReviewID, "none")
		return err
	}
	decision.ReviewID = review.ID
	if err := printReview(ctx, client, a.stderr, envelope); err != nil || skipConfirmation {
		return err
	}
	if answer := a.promptForLine("Approve? [y/N] "); !slices.Contains([]string{"y", "yes"}, strings.ToLower(answer)) {
		a.printNotice("Nothing was sent; the review is still waiting.")
		return exitWaiting
	}
	return nil
}

// printReview prints the open review of a run, with the full text of every exhibit.
func printReview(ctx context.Context, client *starter.Client, output io.Writer, envelope run.Envelope) error {
	envelope.Audit = nil // Earlier reviews' exhibits are not needed.
	envelope, err := client.LoadReviews(ctx, envelope)
	if err != nil {
		return err
	}
	return printMarkdown(output, markdown.FormatReview(*envelope.Review()))
}

// promptForDecision reads a decision from the terminal, submits it and continues to follow the run.
func (a *app) promptForDecision(ctx context.Context, client *starter.Client, envelope run.Envelope) error {
	review := envelope.Review()
	if err := printReview(ctx, client, a.stdout, envelope); err != nil {
		return err
	}
	var words []string
	for _, option := range review.Options {
		words = append(words, string(option))
	}
	for {
		answer := a.promptForLine("Type " + strings.Join(words, ", ") + ", or nothing to leave it waiting: ")
		if answer == "" {
			a.printNotice(
				"The review is waiting. Answer it later with %s.",
				formatDecisionCommands(envelope.RunID, review.Options),
			)
			return exitWaiting
		}
		decisionType, err := run.ParseChoice("answer", answer, review.Options)
		decision := run.Decision{ReviewID: review.ID, Decision: decisionType}
		if decisionType == run.Revise {
			decision.Text = a.promptForLine("New text, or nothing to keep it: ")
		}
		if err == nil && decisionType != run.Approve {
			decision.Comment = a.promptForLine("Comment: ")
		}
		var outcome starter.DecisionOutcome
		if err == nil {
			outcome, err = client.Decide(ctx, envelope.RunID, decision)
		}
		if run.IsInvalid(err) {
			a.printNotice("%v", err)
			continue
		}
		if err != nil {
			return err
		}
		a.printNotice("%s", outcome.Message)
		if outcome.Run.Review() != nil && outcome.Run.Review().ID == review.ID {
			return exitWaiting
		}
		return a.followRun(ctx, client, outcome.Run)
	}
}

// promptForLine reads a line from the terminal. It returns "" on Ctrl-C or end of input.
func (a *app) promptForLine(question string) string {
	fmt.Fprint(a.stderr, "\n"+question)
	line, err := a.readInterruptibly(func() (string, error) { return bufio.NewReader(a.stdin).ReadString('\n') })
	if err != nil {
		return ""
	}
	return strings.TrimSpace(line)
}

// formatDecisionCommands lists the decision commands, omitting revise unless options contains it.
func formatDecisionCommands(id string, options []run.Ruling) string {
	if slices.Contains(options, run.Revise) {
		return "`conclave approve " + id + "`, `reject` or `revise`"
	}
	return "`conclave approve " + id + "` or `reject`"
}
