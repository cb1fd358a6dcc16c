package config

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
)

// PrivateValue is a setting of a tool server that must not enter a history if the server returns it.
type PrivateValue struct{ Name, Value string }

// ListPrivateValues returns the server's variables, env and headers, whatever their names, and the
// credentials inside them and inside environ, such as a proxy's password.
func (s ToolServer) ListPrivateValues(environ []string) (values []PrivateValue) {
	addCredentials := func(name, value string) {
		if address, err := url.Parse(value); err == nil && address.User != nil {
			if password, _ := address.User.Password(); len(password) >= minMaskedLength {
				values = append(values, PrivateValue{name, password})
			}
		}
	}
	for _, settings := range []map[string]string{s.Variables, s.Env, s.Headers} {
		for _, name := range slices.Sorted(maps.Keys(settings)) {
			value := strings.TrimSpace(strings.TrimPrefix(settings[name], "Bearer "))
			if !isPublicValue(value) {
				values = append(values, PrivateValue{name, value})
				addCredentials(name, value)
			}
		}
	}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		addCredentials(name, value)
	}
	return values
}

// isPublicValue is true for values that are no secret and that results contain for other reasons:
// the path of an existing file, and common settings.
func isPublicValue(value string) bool {
	switch strings.ToLower(value) {
	case "", "0", "1", "true", "false", "production", "development", "localhost", "127.0.0.1",
		"critical", "disabled", "application/json":
		return true
	}
	if !filepath.IsAbs(value) {
		return false
	}
	_, err := os.Stat(value)
	return err == nil
}

// IsShort reports whether the value is short enough to occur in unrelated text.
func (p PrivateValue) IsShort() bool { return len(p.Value) < minMaskedLength }

// IsCredential reports whether Settings.ListAllSecrets lists the value because of its name.
func (p PrivateValue) IsCredential() bool { return credentialName().MatchString(p.Name) }

// ListEncodings returns the value, and its forms in a URL and in JSON that is embedded in text.
func (p PrivateValue) ListEncodings() []string {
	forms := listEncodings(p.Value)
	escaped := forms[1]
	var ascii strings.Builder
	for _, unit := range utf16.Encode([]rune(escaped)) {
		if unit > unicode.MaxASCII {
			fmt.Fprintf(&ascii, `\u%04x`, unit)
		} else {
			ascii.WriteByte(byte(unit))
		}
	}
	return append(forms, ascii.String(), strings.ReplaceAll(escaped, "/", `\/`), url.PathEscape(p.Value))
}
