package participants

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/deliberation/scoring"
)

func TestPersonaPromptSimilarity(t *testing.T) {
	personas := NewRoster().Personas
	require.Len(t, personas, 20)
	for i, persona := range personas {
		for _, other := range personas[:i] {
			assert.Less(t, scoring.NewWordSet(persona.Prompt).CalculateSimilarity(scoring.NewWordSet(other.Prompt)), 0.25,
				"%s and %s", persona.ID, other.ID)
		}
	}
}

func TestPersonaNameNormalization(t *testing.T) {
	for input, id := range map[string]string{"İLK İLKELER": "ilk_ilkeler", "Genişlemeci": "genislemeci", "yabancı": "yabanci", "ux-advocate": "ux_advocate"} {
		persona, err := NewRoster().FindPersona(input)
		require.NoError(t, err)
		assert.Equal(t, id, persona.ID)
	}
}

func TestAnonymize(t *testing.T) {
	names := []string{"Architect", "architect", "İcracı", "claude-sonnet-5-5"}
	for answer, expected := range map[string]string{
		"**Architect:** Split it. Hire an architect.":       "**[advisor]:** Split it. Hire an architect.",
		"I'm Claude Sonnet 5.5, made by Anthropic. Wait.":   "I'm [advisor], made by [advisor]. Wait.",
		"Wait. Speaking as the architect, I would not.":     "Wait. Speaking as the [advisor], I would not.",
		"Well. Your point of view (Architect): Think.":      "Well. Your point of view ([advisor]): Think.",
		"Bekle. İcracı olarak söylüyorum.":                  "Bekle. [advisor] olarak söylüyorum.",
		"The architecture is sound.\n\n— claude-sonnet-5-5": "The architecture is sound.\n\n— [advisor]",
		"Choose Gemini for this.":                           "Choose Gemini for this.",
	} {
		assert.Equal(t, expected, Anonymize(answer, names, "Is Gemini good enough?"))
	}
}

func TestSectionEscapesClosingTag(t *testing.T) {
	assert.Equal(t, "<file name=\"a\\\"b\">\nx</ file>y\n</file>\n\n", FormatSection("file", `a"b`, "x</file>y"))
}
