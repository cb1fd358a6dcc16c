package datadir

import (
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func writeTestFile(t *testing.T, path, content string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func readTestFile(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func assertMode(t *testing.T, expected os.FileMode, path string) {
	info, err := os.Stat(path)
	require.NoError(t, err)
	if runtime.GOOS != "windows" {
		assert.Equal(t, expected, info.Mode().Perm(), path)
	}
}

func TestLocateCreatesNothing(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("HOME", dir)
	t.Setenv("USERPROFILE", dir)
	for setting, expected := range map[string]string{"": ".conclave", "relative": "relative"} {
		t.Setenv("CONCLAVE_HOME", setting)
		h, err := Locate()
		require.NoError(t, err)
		assert.Equal(t, filepath.Join(dir, expected), h.Dir)
		assert.NoDirExists(t, h.Dir)
	}
}

func TestPreparePermissions(t *testing.T) {
	for existing, expected := range map[string]os.FileMode{configFile: 0o700, "notes.txt": 0o755} {
		h := Home{t.TempDir()}
		writeTestFile(t, h.path(existing), "")
		require.NoError(t, os.Chmod(h.Dir, 0o755))
		require.NoError(t, h.Prepare())
		assertMode(t, expected, h.Dir)
		assertMode(t, 0o600, h.path(formatFile))
		assert.Equal(t, "1\n", readTestFile(t, h.path(formatFile)))
	}
}

func TestPrepareUnsupportedFormat(t *testing.T) {
	for content, expected := range map[string]string{"2\r\n": "upgrade Conclave", "one": "version number",
		"": "version number"} {
		h := Home{t.TempDir()}
		writeTestFile(t, h.path(formatFile), content)
		require.ErrorContains(t, h.Prepare(), expected)
		assert.Equal(t, content, readTestFile(t, h.path(formatFile)))
	}
}

func TestPrepareUnwritableHome(t *testing.T) {
	file := Home{writeTestFile(t, filepath.Join(t.TempDir(), "file"), "kept")}
	_, err := file.EnsureEngine(t.Context(), "")
	require.ErrorContains(t, err, "the home "+file.Dir)
	assert.Equal(t, "kept", readTestFile(t, file.Dir))

	if runtime.GOOS == "windows" || os.Geteuid() == 0 {
		t.Skip("file permissions are not enforced for this user")
	}
	h := Home{t.TempDir()}
	require.NoError(t, h.Prepare())
	require.NoError(t, os.Chmod(h.Dir, 0o500))
	defer func() { require.NoError(t, os.Chmod(h.Dir, 0o700)) }()
	require.ErrorContains(t, h.Prepare(), "cannot write to the home "+h.Dir+": permission denied")
}

func TestChildEnviron(t *testing.T) {
	kept := []string{"PATH", "https_proxy", "SSL_CERT_FILE", "LC_ALL", "CONCLAVE_IDLE_TIMEOUT"}
	dropped := []string{"OPENAI_API_KEY", "OPENAI_BASE_URL", "TEMPORAL_API_KEY", "GIT_INDEX_FILE",
		"AWS_SECRET_ACCESS_KEY", "SSH_AUTH_SOCK"}
	for _, name := range append(kept, dropped...) {
		t.Setenv(name, "value")
	}
	for _, name := range kept {
		assert.Contains(t, GetChildEnviron(), name+"=value")
	}
	for _, name := range dropped {
		assert.NotContains(t, GetChildEnviron(), name+"=value")
	}
}

func TestIsNewerRelease(t *testing.T) {
	for pair, expected := range map[[2]string]bool{
		{"v1.10.0", "v1.9.0"}:                              true,
		{"1.0.1", "v1.0.0"}:                                true,
		{"v1.0.0", "v1.0.0-rc.1"}:                          true,
		{"v1.0.0", "v1.0.0"}:                               false,
		{"v1.0.0", "v2.0.0"}:                               false,
		{"dev", "v1.0.0"}:                                  false,
		{"v1.0.0", "dev"}:                                  false,
		{"v2.0.0+dirty", "v1.0.0"}:                         false,
		{"v1.0.1-0.20270102030405-abcdefabcdef", "v1.0.0"}: false,
	} {
		assert.Equal(t, expected, isNewerRelease(pair[0], pair[1]), pair)
	}
}

func TestBuildIDDependsOnContent(t *testing.T) {
	build := func(content string) string {
		return GetBuildID(writeTestFile(t, filepath.Join(t.TempDir(), "conclave"), content))
	}
	assert.Equal(t, build("one"), build("one"))
	assert.NotEqual(t, build("one"), build("two"))
	assert.Empty(t, GetBuildID(filepath.Join(t.TempDir(), "deleted")))
}

func TestTicketValidation(t *testing.T) {
	e := &Engine{UIURL: "http://127.0.0.1:1", Token: "one"}
	link, err := url.Parse(e.NewSignInURL("/runs?a=1&b=2"))
	require.NoError(t, err)
	assert.Equal(t, "/runs?a=1&b=2", link.Query().Get("to"))
	ticket, now := link.Query().Get("ticket"), time.Now()
	_, signature, _ := strings.Cut(ticket, ".")

	assert.True(t, e.IsValidTicket(ticket, now))
	assert.False(t, e.IsValidTicket(ticket, now.Add(ticketLifetime+time.Second)))
	assert.False(t, e.IsValidTicket("99999999999."+signature, now))
	assert.False(t, e.IsValidTicket("", now))
	assert.False(t, (&Engine{Token: "other"}).IsValidTicket(ticket, now))
}
