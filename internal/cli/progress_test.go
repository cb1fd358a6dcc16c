package cli

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/run"
)

func TestProgressRedraw(t *testing.T) {
	var terminal strings.Builder
	view := newProgressView(&terminal)
	view.drawFrame(run.Envelope{Stage: "Opinions"})
	terminal.Reset()

	view.drawFrame(run.Envelope{Stage: "Synthesis"})

	assert.Contains(t, terminal.String(), ansi.CursorUp(1))
	assert.Less(t, strings.Index(terminal.String(), "Synthesis"),
		strings.Index(terminal.String(), ansi.EraseScreenBelow))
}
