package payload

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/run"
)

func TestTruncateExhibits(t *testing.T) {
	exhibits := []run.Exhibit{{Text: "ééééé"}, {Text: "ab"}}

	assert.Equal(t, []run.Exhibit{{Text: "éé"}, {Text: "ab"}}, TruncateExhibits(exhibits, 7))
	assert.Equal(t, "ééééé", exhibits[0].Text)
}
