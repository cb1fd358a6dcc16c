package web

import (
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGetOpenCommand(t *testing.T) {
	newGetenv := func(variable string) func(string) string {
		return func(name string) string { return map[string]string{variable: "yes"}[name] }
	}
	assert.Nil(t, getOpenCommand("linux", newGetenv("")))
	assert.Nil(t, getOpenCommand("darwin", newGetenv("SSH_CONNECTION")))
	assert.Equal(t, []string{"open"}, getOpenCommand("darwin", newGetenv("")))
	assert.Equal(t, []string{"xdg-open"}, getOpenCommand("linux", newGetenv("WAYLAND_DISPLAY")))
}

func TestOpenBrowserDoesNotLeakCredentials(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the fake xdg-open is a shell script")
	}
	dir := t.TempDir()
	outputPath := filepath.Join(dir, "given")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "xdg-open"),
		[]byte("#!/bin/sh\necho \"$1$OPENAI_API_KEY\" > '"+outputPath+"'\n"), 0o700))
	t.Setenv("PATH", dir)
	t.Setenv("DISPLAY", ":0")
	t.Setenv("OPENAI_API_KEY", "ticket")
	const link = "/sign-in?ticket=1"
	opened := make(chan error, 1)

	go func() { opened <- OpenBrowser(t.Context(), link) }()

	var address []byte
	require.Eventually(t, func() bool { address, _ = os.ReadFile(outputPath); return len(address) > 0 }, time.Minute,
		10*time.Millisecond)
	require.NotContains(t, string(address), "ticket")
	request, err := http.NewRequest(http.MethodGet, strings.TrimSpace(string(address)), nil)
	require.NoError(t, err)
	response, err := (&http.Transport{}).RoundTrip(request)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, link, response.Header.Get("Location"))
	assert.NoError(t, <-opened)

	t.Setenv("PATH", t.TempDir())
	assert.ErrorContains(t, OpenBrowser(t.Context(), link), "xdg-open")
}
