package datadir

import (
	"os"
	"slices"
	"strings"
)

// GetChildEnviron returns this process's environment, filtered to the variables that subprocesses need.
// The engine outlives the command that starts it and serves other callers, so it must inherit neither
// that command's keys nor its git variables.
func GetChildEnviron() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !isInheritedVariable(strings.ToUpper(name))
	})
}

func isInheritedVariable(name string) bool {
	switch name {
	case "PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ",
		"LANG", "LANGUAGE", "LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_MESSAGES", "LC_MONETARY", "LC_NUMERIC", "LC_TIME",
		"DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS",
		"XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME",
		"SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "TEMP", "TMP",
		"USERPROFILE", "USERNAME", "HOMEDRIVE", "HOMEPATH", "APPDATA", "LOCALAPPDATA",
		"PROGRAMDATA", "PROGRAMFILES", "PROGRAMFILES(X86)",
		"CONCLAVE_HOME", "CONCLAVE_IDLE_TIMEOUT":
		return true
	}
	return isNetworkVariable(name)
}

// ListNetworkVariables returns the sorted names of this process's proxy and certificate variables.
func ListNetworkVariables() (names []string) {
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); value != "" && isNetworkVariable(strings.ToUpper(name)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func isNetworkVariable(name string) bool {
	switch name {
	case "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE":
		return true
	}
	return false
}
