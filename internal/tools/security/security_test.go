package security_test

import (
	"encoding/json"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/tools/security"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/internal/tools/tooltest"
	"github.com/conclave/conclave/internal/workspace"
)

const (
	token      = "ghp_" + "R7mQ2xK9vB4nT6yW1cZ8" + "dF3hJ5pL0sG7aE2u"
	otherToken = "ghp_" + "Y4bN8cV1xM6zK3qW9rT2" + "hG5jD7fS0pA4eL8o"
	keyBody    = "MIIE" + "vgIBADANBgkqhkiG9w0BAQEFAASC" + "Zq3Lm8Rt1Vx6Bn4Kc9Wd2Hf7Jp5Ys0Ge"
	privateKey = "-----BEGIN " + "PRIVATE KEY-----\n" + keyBody + "\n" + keyBody + "\n-----END " + "PRIVATE KEY-----\n"
)

func callTool(t *testing.T, env toolkit.Env, tool, arguments string) security.Result {
	t.Helper()
	return tooltest.MustCallTool[security.Result](t, security.Server(), env, tool, arguments)
}

func TestReportFindsAndOmitsSecrets(t *testing.T) {
	env := tooltest.CreateProject(t, map[string]string{
		".env": "GITHUB=" + token, "key.pem": privateKey, ".github/workflows/ci.yml": "env:\n  T: " + token,
		"distance.ts": "\n// " + token, "Main.java": "// " + token, "broken.py": "md5(( '" + token + "'",
		"KO é.json": `"` + token + `"`,
		"logo.png":  "\x89PNG\r\n\x1a\n\x00\x01", "store.p12": "\x00\x01",
		"allowed.md": token + " <!-- conclave:ignore secret -->",
		".gitignore": "local.txt", "local.txt": token,
	})
	tooltest.RunGit(t, env, "init")
	result := callTool(t, env, "generate_security_report", `{}`)
	assert.Equal(t, []string{
		".env:1 secret/github-pat critical", ".github/workflows/ci.yml:2 secret/github-pat critical",
		"KO é.json:1 secret/github-pat critical",
		"Main.java:1 secret/github-pat critical", "broken.py:1 secret/github-pat critical",
		"distance.ts:2 secret/github-pat critical",
		"key.pem:1 secret/private-key critical", "store.p12:1 secret/pkcs12-file critical",
	}, tooltest.FormatFindings(result.Findings))
	assert.Equal(t, 4, result.Findings[6].EndLine)
	assert.Equal(t, []toolkit.Skipped{
		{File: "Main.java", Reason: "scanned for secrets only: unsupported language"},
		{File: "broken.py", Reason: "scanned for secrets only: syntax error on line 1"},
		{File: "logo.png", Reason: "binary content, not text"},
		{File: "store.p12", Reason: "scanned for secrets only: binary content, not text"},
	}, result.Skipped)

	require.Equal(t, "reports/security.md", result.Generated)
	report, err := env.Read(result.Generated)
	require.NoError(t, err)
	assert.Contains(t, report, "| critical | 8 |")
	encoded, err := json.Marshal(result)
	require.NoError(t, err)
	for _, secret := range []string{token[4:14], keyBody[40:]} {
		assert.NotContains(t, report+string(encoded), secret)
	}
	assert.Equal(t, result.Findings, callTool(t, env, "generate_security_report", `{}`).Findings,
		"the report itself scans clean")
}

func TestSecretFingerprint(t *testing.T) {
	fingerprint := func(content string) string {
		findings := callTool(t, tooltest.CreateProject(t, map[string]string{"a": content}), "scan_file",
			`{"filePath":"a"}`).Findings
		require.Len(t, findings, 1)
		return findings[0].Fingerprint
	}
	assert.Equal(t, fingerprint(privateKey),
		fingerprint("\ufeffmoved\r\n"+strings.ReplaceAll(privateKey, "\n", "\r\n")))
	assert.NotEqual(t, fingerprint("t = "+token), fingerprint("t = "+otherToken))
}

func TestScanUsesStagedContent(t *testing.T) {
	env := tooltest.CreateProject(t, map[string]string{"a.txt": "clean"})
	env.Staged = func(path string) ([]byte, bool, error) {
		if path == "dump.sql" {
			return []byte(strings.Repeat("a", workspace.MaxFileSize+1)), true, nil
		}
		return []byte(token), true, nil
	}
	result := callTool(t, env, "scan_files", `{"filePaths":["a.txt","./a.txt","dump.sql"]}`)
	assert.Equal(t, []string{"a.txt:1 secret/github-pat critical", "dump.sql:0 not-scanned high"},
		tooltest.FormatFindings(result.Findings))
	assert.Equal(t, 1, result.Scanned)
}

func TestScanErrors(t *testing.T) {
	env := tooltest.CreateProject(t, map[string]string{"README.md": "mine"})
	for _, c := range []struct {
		tool, arguments string
		expected        error
	}{
		{"scan_files", `{"filePaths":["README.md","none"]}`, fs.ErrNotExist},
		{"scan_files", `{}`, toolkit.ErrInvalidArguments},
		{"scan_project", `{"projectPath":"none"}`, fs.ErrNotExist},
		{"scan_project", `{"projectPath":".."}`, workspace.ErrOutsideProject},
		{"generate_security_report", `{"outputPath":"README.md"}`, workspace.ErrExists},
		{"generate_security_report", `{"outputPath":"../r.md"}`, workspace.ErrOutsideProject},
	} {
		_, err := tooltest.CallTool[security.Result](t, security.Server(), env, c.tool, c.arguments)
		assert.ErrorIs(t, err, c.expected, c.arguments)
	}
	empty := tooltest.MustCallTool[map[string]any](t, security.Server(), env, "scan_files", `{"filePaths":[]}`)
	assert.Equal(t, map[string]any{"scanned": 0.0, "findings": []any{}, "skipped": []any{}}, empty)
}

func TestReportEscapesFileNames(t *testing.T) {
	env := tooltest.CreateProject(t, map[string]string{"app/[x](y)&.txt": token})
	result := callTool(t, env, "generate_security_report", `{"projectPath":"app"}`)
	require.Equal(t, "app/reports/security.md", result.Generated)
	report, err := env.Read(result.Generated)
	require.NoError(t, err)
	assert.Contains(t, report, `| app/\[x\](y)\&.txt |`)
}
