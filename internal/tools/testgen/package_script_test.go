package testgen

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestListRunnerCalls(t *testing.T) {
	for script, expected := range map[string]string{
		"TZ=Asia/Tokyo jest --silent":            "TZ=Asia/Tokyo jest[--silent]",
		"tsc && vitest run; eslint .":            "vitest[run]",
		"node --x node_modules/jest/bin/jest.js": "node --x node_modules/jest/bin/jest.js[]",
		`cross-env A="b c" jest -c 'x y.json'`:   `cross-env A="b c" jest[-c|x y.json]`,
		"npm run -s unit -- src && yarn unit":    "jest[--bail|src] jest[--bail]",
		"jest --clearCache && pnpm jest":         "pnpm jest[]",
		"bun test src":                           "bun test[src]",
		"bun run unit":                           "jest[--bail]",
		"rm -rf .cache/jest jest && mocha":       "",
		"npm run unit --workspaces":              "",
		"pnpm -r test":                           "",
		"npm test && npm test":                   "",
		"jest 'unterminated":                     "",
	} {
		t.Run(script, func(t *testing.T) {
			var actual []string
			for _, call := range listRunnerCalls(map[string]string{"test": script, "unit": "jest --bail"}) {
				actual = append(actual, call.prefix+"["+strings.Join(call.arguments, "|")+"]")
			}
			assert.Equal(t, expected, strings.Join(actual, " "))
		})
	}
}

func TestFormatWithOptions(t *testing.T) {
	call := listRunnerCalls(map[string]string{"test": `jest --watch --watch false --output a --output=b -t "$NAME"`})[0]
	assert.Equal(t, `jest -t "$NAME" `+quoteScriptWord("--output=c d"),
		call.formatWithOptions([]string{"--watch"}, []string{"--output"}, []string{"--output=c d"}))
}
