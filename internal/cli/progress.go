package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// progressView redraws a few lines in place.
type progressView struct {
	terminal   io.Writer
	startedAt  time.Time
	frameIndex int
	// lineCount is the number of lines on the screen.
	lineCount int
}

func newProgressView(terminal io.Writer) *progressView {
	return &progressView{terminal: terminal, startedAt: time.Now()}
}

func (v *progressView) drawFrame(envelope run.Envelope) {
	columns, rows := getTerminalSize(v.terminal)
	v.frameIndex++
	spinner := string([]rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")[v.frameIndex%10])
	faint := lipgloss.NewStyle().Faint(true)
	details := fmt.Sprintf("%s · %s", envelope.RunID, time.Since(v.startedAt).Round(time.Second))
	if len(envelope.Trace) > 0 {
		details += " · " + envelope.Usage.String()
	}
	lines := []string{spinner + " " + lipgloss.NewStyle().Bold(true).Render(text.TruncateLine(envelope.Stage,
		60)) + "  " + faint.Render(details)}
	calls := slices.DeleteFunc(slices.Clone(envelope.Trace), func(call run.Call) bool {
		return call.Earlier || len(call.ToolCalls) > 0 || call.Stage != envelope.Stage && call.Status != run.Running
	})
	nameWidth, modelWidth := 0, 0
	for i, call := range calls {
		calls[i].Who, calls[i].Model = text.TruncateLine(call.Who, 30), text.TruncateLine(call.Model, 40)
		nameWidth, modelWidth = max(nameWidth, lipgloss.Width(calls[i].Who)), max(modelWidth, lipgloss.Width(calls[i].Model))
	}
	for _, call := range calls {
		lines = append(
			lines,
			formatCallLine(call, fmt.Sprintf("%-*s  %-*s", nameWidth, call.Who, modelWidth, call.Model), spinner,
				columns),
		)
	}
	lines = lines[:min(len(lines), max(rows-1, 1))]
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, columns-1, "…")
	}
	// The colour profile is applied to the lines only, because it must not filter cursor movement sequences.
	var coloured strings.Builder
	_, _ = (&colorprofile.Writer{Forward: &coloured,
		Profile: colorprofile.Detect(v.terminal, os.Environ())}).WriteString(strings.Join(lines, "\n") + "\n")
	// Erasing the view first would flicker, and tmux copies a screen erased from the top to its scrollback.
	fmt.Fprint(v.terminal, v.getCursorResetSequence()+strings.ReplaceAll(coloured.String(), "\n",
		ansi.EraseLineRight+"\n")+ansi.EraseScreenBelow)
	v.lineCount = len(lines)
}

func formatCallLine(call run.Call, label, spinner string, columns int) string {
	statusIcon, colour, note := spinner, lipgloss.Cyan, ""
	switch {
	case call.Status == run.Completed:
		statusIcon, colour, note = "✓", lipgloss.Green, fmt.Sprintf("%.1f s, %s", float64(call.Millis)/1000,
			call.Usage.Cost())
	case call.Status != run.Running:
		statusIcon, colour, note = "✗", lipgloss.Red, call.Error
	case call.Draft != "":
		note = call.Draft
	case call.Attempt > 1:
		colour, note = lipgloss.Yellow, fmt.Sprintf("attempt %d: %s", call.Attempt, call.Error)
	}
	prefix := fmt.Sprintf("  %s %s  ", lipgloss.NewStyle().Foreground(colour).Render(statusIcon), label)
	note = text.TruncateLine(note, len(note)+1)
	if overflow := lipgloss.Width(prefix+note) - (columns - 2); overflow > 0 && call.Draft != "" {
		note = ansi.TruncateLeft(note, overflow+1, "…")
	}
	return prefix + lipgloss.NewStyle().Faint(true).Render(note)
}

func (v *progressView) getCursorResetSequence() string {
	if v.lineCount == 0 {
		return ""
	}
	return "\r" + ansi.CursorUp(v.lineCount)
}

func (v *progressView) clearFrame() {
	if v.lineCount > 0 {
		fmt.Fprint(v.terminal, v.getCursorResetSequence()+ansi.EraseScreenBelow)
	}
	v.lineCount = 0
}
