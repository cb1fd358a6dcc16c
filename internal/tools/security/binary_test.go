package security_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/tools/tooltest"
	"github.com/conclave/conclave/internal/workspace"
)

func TestEncodingDoesNotHideSecret(t *testing.T) {
	line := "GITHUB=" + token + "\r\n"
	padCharacters := func(padding string) string { return strings.Join(strings.Split(line, ""), padding) + padding }
	for name, content := range map[string]string{
		"Windows-1252":           "M\xf3vil\n" + line,
		"leading NUL":            "\x00\n" + line,
		"NUL after the token":    "\n" + token + "\x00next",
		"NUL after the head":     "\n" + line + strings.Repeat("a ", 10_000) + "\x00",
		"NUL padding":            "\n" + strings.Repeat("\x00", 20_000) + line,
		"appended UTF-16":        "A=1\r\n" + padCharacters("\x00"),
		"UTF-32":                 "\n" + padCharacters("\x00\x00\x00"),
		"text with a signature":  "GIF89a\x00\n" + line,
		"strings in a data file": "\x01\x02\x03\x04\x00\x00\n" + token + "\x00\x05",
	} {
		t.Run(name, func(t *testing.T) {
			result := callTool(t, tooltest.CreateProject(t, map[string]string{"notes": content}), "scan_project", `{}`)
			assert.Equal(t, []string{"notes:2 secret/github-pat critical"}, tooltest.FormatFindings(result.Findings))
			assert.Equal(t, 1, result.Scanned)
		})
	}
}

func TestOversizedTextWithNULBlocks(t *testing.T) {
	env := tooltest.CreateProject(t, nil)
	env.Staged = func(path string) ([]byte, bool, error) {
		filler := map[string]string{"dump.sql": "a", "program": "\x01"}[path]
		return []byte("\x00" + strings.Repeat(filler, workspace.MaxFileSize)), true, nil
	}
	result := callTool(t, env, "scan_files", `{"filePaths":["dump.sql","program"]}`)
	assert.Equal(t, []string{"dump.sql:0 not-scanned high"}, tooltest.FormatFindings(result.Findings))
}

func TestKeyStoreFingerprintIgnoresContent(t *testing.T) {
	getFingerprint := func(content string) string {
		findings := callTool(t, tooltest.CreateProject(t, map[string]string{"a.p12": content}), "scan_project",
			`{}`).Findings
		require.Len(t, findings, 1)
		return findings[0].Fingerprint
	}
	assert.Equal(t, getFingerprint(""), getFingerprint("0\x82\x00\x01"))
}
