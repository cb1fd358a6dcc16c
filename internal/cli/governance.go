package cli

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/conclave/conclave/internal/privacy"
	"github.com/conclave/conclave/internal/render/markdown"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

func (a *app) newGovernanceCommands() []*cobra.Command {
	return []*cobra.Command{a.newGovernCommand(), a.newReviewsCommand(),
		a.newDecisionCommand(run.Approve, "Approve a waiting review"),
		a.newDecisionCommand(run.Reject, "Reject a waiting review, which ends a governed run or fails an approval step"),
		a.newDecisionCommand(run.Revise, "Send a waiting review back, with a comment or edited text"),
		a.newGuardCommand(),
		a.newPIICommand()}
}

func (a *app) newGovernCommand() *cobra.Command {
	var request run.Govern
	command := a.newCommand("govern REQUEST", "Check, plan, execute and assess a request, pausing for human review",
		cobra.MinimumNArgs(1),
		func(ctx context.Context, client *starter.Client, args []string) (err error) {
			if request.UserRequest, err = a.readRequestText(args, &request.Material); err != nil {
				return err
			}
			if request.UserID == "" {
				request.UserID = starter.UserName()
			}
			envelope, err := client.Govern(ctx, request)
			if err != nil {
				return err
			}
			return a.followRun(ctx, client, envelope)
		})
	flags := command.Flags()
	flags.StringVar((*string)(&request.Priority), "priority", "medium",
		"the priority `P`: low, medium, high or critical")
	flags.StringVar(&request.UserID, "user", "", "the requester's `ID` (default: your login name)")
	flags.BoolVar(&request.RequiresHumanApproval, "require-approval", false, "wait for a person before doing the work")
	flags.BoolVar(&request.ApproveAnswer, "approve-answer", false,
		"wait for a person to approve the answer before releasing it")
	flags.StringVar(&request.Deadline, "deadline", "",
		"wait at most this `DURATION` for each review, such as 30m; an expired review rejects the run")
	flags.BoolVar(&request.LocalOnly, "local-only", false, "send nothing off this machine")
	a.addSigningKeyFlag(command)
	addMaterialFlags(command, &request.Material)
	addModelFlags(command, &request.Common)
	return a.addRunFlags(command, &request.Common)
}

// printGovernedAnswer prints only the answer of a completed run, then its warnings on standard error.
func (a *app) printGovernedAnswer(envelope run.Envelope) error {
	result, err := run.ResultOf[run.GovernanceResult](envelope)
	if err != nil {
		return err
	}
	// A standalone planning or compliance run has no output content.
	if result.Output.Content == "" {
		return printMarkdown(a.stdout, markdown.FormatReport(envelope))
	}
	if err := printMarkdown(a.stdout, markdown.Sanitize(result.Output.Content)); err != nil {
		return err
	}
	a.printNotice("")
	for _, warning := range envelope.Warnings {
		a.printNotice("Warning: %s", warning)
	}
	a.printNotice("`conclave show %s` prints the plan, QA, cost and audit trail.", envelope.RunID)
	return nil
}

func (a *app) addSigningKeyFlag(command *cobra.Command) {
	command.Flags().StringVar(&a.options.SigningKey, "key", "",
		"sign with the SSH key at `PATH`, where reviewers are listed")
}

func (a *app) promptForPassphrase() (string, error) {
	if !isTerminal(a.stdin) {
		return "", run.Invalid("the signing key requires a passphrase; add it to ssh-agent, or run the command in a terminal")
	}
	return a.readSecret("Passphrase of the signing key: ")
}

const maxScanBytes = 32 << 20

func (a *app) newPIICommand() *cobra.Command {
	return a.addJSONFlag(a.newCommand("pii [FILE|-]", "Find personal data and secrets, on this machine",
		cobra.MaximumNArgs(1),
		func(_ context.Context, _ *starter.Client, args []string) error {
			input, name := a.stdin, "standard input"
			if len(args) == 1 && args[0] != "-" {
				file, err := os.Open(args[0])
				if err != nil {
					return run.Invalid("%v", err)
				}
				defer file.Close()
				input, name = file, args[0]
			}
			// Offsets must refer to the original text, so line endings are not normalized.
			content, err := a.readInterruptibly(func() (string, error) {
				return readAndDecode(text.DecodeExactly, input, name, maxScanBytes, "32 MiB")
			})
			if err != nil {
				return err
			}
			findings := append([]privacy.Finding{}, privacy.Detect(content)...)
			if a.jsonOutput {
				return a.printJSON(map[string]any{"findings": findings})
			}
			a.printNotice("%s.", text.Pluralize(len(findings), "finding"))
			_, err = fmt.Fprint(a.stdout, formatFindingPositions(findings, content))
			return err
		}))
}

// formatFindingPositions lists findings as line:column, without their values.
func formatFindingPositions(findings []privacy.Finding, content string) string {
	var listing strings.Builder
	line, column, offset := 1, 1, 0
	for _, r := range content {
		if len(findings) > 0 && findings[0].Start == offset {
			fmt.Fprintf(&listing, "%d:%d\t%s\n", line, column, findings[0].Type)
			findings = findings[1:]
		}
		offset++
		column++
		if r == '\n' {
			line, column = line+1, 1
		}
	}
	return listing.String()
}

func (a *app) newStatsCommand() *cobra.Command {
	return a.addJSONFlag(a.newCommand("stats", "Show cost and quality so far", cobra.NoArgs,
		func(ctx context.Context, client *starter.Client, _ []string) error {
			stats, err := client.Stats(ctx)
			if err != nil {
				return err
			}
			var kinds, models, agents [][]string
			for _, kind := range stats.Kinds {
				kinds = append(kinds, []string{string(kind.Kind), strconv.Itoa(kind.Runs), strconv.Itoa(kind.Failed),
					kind.Usage.Cost()})
			}
			for _, model := range stats.Models {
				usage := model.Usage
				models = append(models, []string{model.Model, strconv.Itoa(usage.Calls), strconv.Itoa(usage.InputTokens),
					strconv.Itoa(usage.OutputTokens), usage.Cost()})
			}
			for _, record := range stats.Agents {
				quality := ""
				if record.Scored > 0 {
					quality = fmt.Sprintf("%.1f", record.QATotal/float64(record.Scored))
				}
				agents = append(agents, []string{record.Agent, record.Model, strconv.Itoa(record.Calls),
					strconv.Itoa(record.Failures),
					fmt.Sprintf("%.1f s", float64(record.Millis)/1000/float64(max(record.Calls,
						1))), text.FormatUSD(record.CostUSD), quality})
			}
			return a.printResult(stats, fmt.Sprintf("**%s**, %s\n\n", text.Pluralize(stats.Runs, "run"), stats.Usage)+
				markdown.FormatTable([]string{"Kind", "Runs", "Failed", "Cost"}, kinds)+
				markdown.FormatTable([]string{"Model", "Calls", "Tokens in", "Tokens out", "Cost"}, models)+
				markdown.FormatTable([]string{"Agent", "Model", "Calls", "Failures", "Latency", "Known cost", "QA"}, agents))
		}))
}
