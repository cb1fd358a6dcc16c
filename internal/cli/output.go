package cli

import (
	"encoding/json"
	"io"
	"os"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/term"

	"github.com/conclave/conclave/internal/render/markdown"
	"github.com/conclave/conclave/internal/render/terminal"
	"github.com/conclave/conclave/run"
)

// getTerminalSize returns 0, 0 if stream is not a terminal.
func getTerminalSize(stream any) (columns, rows int) {
	file, ok := stream.(*os.File)
	if !ok || !term.IsTerminal(file.Fd()) {
		return 0, 0
	}
	if columns, rows, err := term.GetSize(file.Fd()); err == nil && columns > 0 && rows > 0 {
		return columns, rows
	}
	return 80, 24
}

func isTerminal(stream any) bool {
	columns, _ := getTerminalSize(stream)
	return columns > 0
}

// printMarkdown renders source if w is a terminal, and otherwise writes it unchanged.
func printMarkdown(w io.Writer, source string) (err error) {
	if columns, _ := getTerminalSize(w); columns > 0 {
		_, err = lipgloss.Fprint(w, terminal.RenderMarkdown(source, columns))
	} else {
		_, err = io.WriteString(w, source)
	}
	return err
}

func (a *app) printJSON(value any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printResult writes value as JSON if --json is set, and otherwise writes source, which is Markdown.
func (a *app) printResult(value any, source string) error {
	if a.jsonOutput {
		return a.printJSON(value)
	}
	return printMarkdown(a.stdout, markdown.Sanitize(source))
}

// printRun writes a run and a hint for the next command, and returns the exit code for its status.
// On a terminal, it omits the transcript unless full is set.
func (a *app) printRun(envelope run.Envelope, full bool) (err error) {
	isSummary := !full && !a.jsonOutput && isTerminal(a.stdout)
	switch {
	case a.jsonOutput:
		err = a.printJSON(envelope)
	case isSummary && envelope.Kind == run.Governance && envelope.Status == run.Completed:
		err = a.printGovernedAnswer(envelope)
	case isSummary:
		err = printMarkdown(a.stdout, markdown.FormatSummary(envelope))
	default:
		err = printMarkdown(a.stdout, markdown.FormatReport(envelope))
	}
	if err != nil {
		return err
	}
	switch id := envelope.RunID; {
	case envelope.Status == run.Running:
		a.printNotice("Follow it with `conclave show %s --wait`.", id)
	case envelope.Status == run.Failed && (a.jsonOutput || !isTerminal(a.stdout)):
		a.printNotice("The run failed: %s", envelope.Error)
		fallthrough
	case envelope.Status == run.Failed || envelope.Status == run.Cancelled || envelope.Expired:
		a.printNotice("`conclave retry %s` resumes it without repeating completed model calls.", id)
	case envelope.Review() != nil:
		a.printNotice("Answer with %s.", formatDecisionCommands(id, envelope.Review().Options))
	case isSummary && envelope.Kind.IsStrategy():
		a.printNotice("`conclave show %s` prints the whole transcript.", id)
	}
	return getExitError(envelope.Status)
}
