package llm

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/conclave/conclave/internal/text"
)

var (
	variableReference = text.NewLazyRegexp(`\$\{(?:env:)?(\w+)\}`)
	credentialHeader  = text.NewLazyRegexp(`(?i)key|token|auth|secret|password|cookie`)
)

// validateHeaders rejects invalid HTTP header names.
func validateHeaders(headers map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if !httpguts.ValidHeaderFieldName(name) {
			return fmt.Errorf("headers: %q is not a valid header name", name)
		}
	}
	return nil
}

// listHeaderVariables returns the environment variables that header values refer to.
func listHeaderVariables(headers map[string]string) (names []string) {
	for _, value := range headers {
		for _, match := range variableReference().FindAllStringSubmatch(value, -1) {
			names = append(names, match[1])
		}
	}
	return names
}

// parseHeaderLines reads "Name: value" lines, the format of ANTHROPIC_CUSTOM_HEADERS.
func parseHeaderLines(lines string) map[string]string {
	headers := map[string]string{}
	for line := range strings.Lines(lines) {
		if name, value, found := strings.Cut(line, ":"); found {
			headers[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
	}
	return headers
}

// addHeaders expands ${NAME} in each value, and adds the headers to p. An unusable header fails p's calls.
func (d detector) addHeaders(p *Provider, headers map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		value := variableReference().ReplaceAllStringFunc(headers[name], func(reference string) string {
			variable := variableReference().FindStringSubmatch(reference)[1]
			expanded, _ := d.lookupFirstVariable(variable)
			if expanded == "" {
				p.SetupError = fmt.Sprintf("header %s references the variable %s, which is not set", name, variable)
			}
			p.HeaderSecrets = append(p.HeaderSecrets, expanded)
			return expanded
		})
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			p.SetupError = fmt.Sprintf("the header %q contains a character that HTTP does not allow", name)
		}
		if credentialHeader().MatchString(name) {
			p.HeaderSecrets = append(p.HeaderSecrets, strings.TrimPrefix(value, "Bearer "))
		}
		if p.Headers == nil {
			p.Headers = http.Header{}
		}
		p.Headers.Set(name, value)
	}
}

// ListSecrets returns the key and the header values that must be masked wherever they appear.
func (p Provider) ListSecrets() []string {
	secrets := slices.DeleteFunc(slices.Clone(p.HeaderSecrets),
		func(value string) bool { return len(value) < minSecretLength })
	if p.Key != "" {
		secrets = append(secrets, p.Key)
	}
	return secrets
}
