package syntax

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTemplateSyntaxInStrings(t *testing.T) {
	for _, testCase := range []struct {
		file, content string
		hasError      bool
	}{
		{"en.json", "{\n\"a\": \"x\"\n\"b\": \"Hi {{name}}\"\n}", true},
		{"en.json", `{"a": "{{#if a}}x{{/if}}" "b": 2}`, true},
		{"ci.yml", "steps:\n- run: |\n    ${CC} -o ${OUT}\n\n    $CMD\n  env: [\n", true},
		{"ci.yml", "a: caf\xe9\nb: [\n", true},
		{"ci.yml", "a: caf\xe9\n", false},
		{"app.json", `{"a": {{ count }}}`, false},
		{"app.json", `{"a": "{{ env "HOME" }}"}`, false},
		{"app.yml", "a: |\n  text\n{{- if .b }}\nb: 1\n{{- end }}\n", false},
		{"app.yml", "- a: |\n    text\n  {{- if .b }}\n  b: 1\n  {{- end }}\n", false},
	} {
		assert.Equal(t, testCase.hasError, CheckData(testCase.file, testCase.content).Error != nil, testCase.content)
	}
}
