package config

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// minMaskedLength is the minimum length of a masked value. Shorter values may match ordinary words.
const minMaskedLength = 8

var (
	variablePattern = text.NewLazyRegexp(`\$\{(?:env:)?(\w+)(:-[^}]*)?\}`)
	credentialName  = text.NewLazyRegexp(
		`(?i)key|token|secret|passw|auth|credential|cookie|webhook|(^|[_-])(pat|dsn|pass|passphrase|jwt|bearer)($|[_-])|_pwd$`,
	)
)

// expandVariables replaces each ${VAR} and ${VAR:-default}.
func (s ToolServer) expandVariables(getenv func(string) string) ToolServer {
	s = s.resolveAliases()
	s.Variables = map[string]string{}
	expand := func(text string) string {
		return variablePattern().ReplaceAllStringFunc(text, func(variable string) string {
			parts := variablePattern().FindStringSubmatch(variable)
			name, value := parts[1], getenv(parts[1])
			if value == "" && parts[2] != "" {
				return strings.TrimPrefix(parts[2], ":-")
			}
			s.Variables[name] = value
			return value
		})
	}
	s.Command, s.Cwd, s.URL = expand(s.Command), expand(s.Cwd), expand(s.URL)
	s.Args, s.Env, s.Headers = slices.Clone(s.Args), maps.Clone(s.Env), maps.Clone(s.Headers)
	for i, arg := range s.Args {
		s.Args[i] = expand(arg)
	}
	for _, named := range []map[string]string{s.Env, s.Headers} {
		for name, value := range named {
			named[name] = expand(value)
		}
	}
	return s
}

// ListUnsetVariables lists the variables that the server needs and the caller did not have.
func (s ToolServer) ListUnsetVariables() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Variables)), func(name string) bool {
		return s.Variables[name] != ""
	})
}

// RedactVariables replaces every variable's value in message with ${VAR}. Use it for server errors, which often contain
// the server's settings.
func (s Settings) RedactVariables(message string) string {
	var replacements [][2]string
	for _, server := range s.Config.MCPServers {
		for name, value := range server.Variables {
			if len(value) >= minMaskedLength {
				replacements = append(replacements, [2]string{value, "${" + name + "}"})
			}
		}
	}
	// Longest first, because one value may contain another.
	slices.SortFunc(replacements, func(a, b [2]string) int {
		return cmp.Or(len(b[0])-len(a[0]), strings.Compare(a[1], b[1]))
	})
	for _, replacement := range replacements {
		message = strings.ReplaceAll(message, replacement[0], replacement[1])
	}
	return message
}

// ListAllSecrets is ListSecrets plus the credentials of the tool servers.
func (s Settings) ListAllSecrets() []string {
	keys := s.ListSecrets()
	for _, server := range s.Config.MCPServers {
		for _, named := range []map[string]string{server.Variables, server.Env, server.Headers} {
			for name, value := range named {
				for _, credential := range findCredentials(name, value) {
					keys = append(keys, listEncodings(credential)...)
				}
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// findCredentials selects credentials by name, because masking every directory path or "true" would corrupt results.
func findCredentials(name, value string) (found []string) {
	if credentialName().MatchString(name) {
		found = append(found, strings.TrimPrefix(value, "Bearer "))
	}
	if address, err := url.Parse(value); err == nil && address.Host != "" {
		password, _ := address.User.Password()
		found = append(found, password)
		for parameter, values := range address.Query() {
			if credentialName().MatchString(parameter) {
				found = append(found, values...)
			}
		}
	}
	return slices.DeleteFunc(found, func(credential string) bool { return len(credential) < minMaskedLength })
}

// listEncodings returns value and its JSON-escaped and URL-escaped encodings.
func listEncodings(value string) []string {
	plain, _ := run.EncodeJSON(value) // A string always encodes.
	safe, _ := json.Marshal(value)
	return []string{value, string(plain[1 : len(plain)-1]), string(safe[1 : len(safe)-1]), url.QueryEscape(value)}
}
