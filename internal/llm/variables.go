package llm

import (
	"cmp"
	"slices"
	"strings"
)

const (
	workspaceVariable     = "ANTHROPIC_WORKSPACE_ID"
	authTokenVariable     = "ANTHROPIC_AUTH_TOKEN"
	customHeadersVariable = "ANTHROPIC_CUSTOM_HEADERS"
)

// getAliasVariable names the variable that maps a Claude family to a gateway's model id.
func getAliasVariable(family string) string {
	return "ANTHROPIC_DEFAULT_" + strings.ToUpper(family) + "_MODEL"
}

// ListVariables lists every environment variable that sets up a provider, built in or configured.
func ListVariables(configured map[string]Endpoint) []string {
	names := []string{"OLLAMA_HOST", "OLLAMA_MODEL", workspaceVariable, authTokenVariable, customHeadersVariable}
	for _, family := range claudeFamilies {
		names = append(names, getAliasVariable(family))
	}
	for _, b := range builtins {
		names = slices.Concat(names, b.listVariables("API_KEY"), b.listVariables("BASE_URL"), b.listVariables("MODEL"))
	}
	for _, e := range configured {
		names = slices.Concat(names, e.PassEnv, []string{e.KeyEnv}, listHeaderVariables(e.Headers))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// FindEndpoint returns the config entry whose normalized name equals name.
func FindEndpoint(name string, configured map[string]Endpoint) Endpoint {
	for configuredName, e := range configured {
		if NormalizeName(configuredName) == name {
			return e
		}
	}
	return Endpoint{}
}

// FindBaseURLOverride returns the environment variable, if any, that overrides the provider's base URL.
func FindBaseURLOverride(name string, configured map[string]Endpoint, getenv func(string) string) string {
	b, _ := findBuiltin(name)
	variables := b.listVariables("BASE_URL")
	if name == ollamaName {
		b.api, b.baseURL, variables = Ollama, defaultOllamaHost, []string{"OLLAMA_HOST"}
	}
	address, variable := detector{getenv: getenv}.lookupFirstVariable(variables...)
	overrideURL, _ := normalizeBaseURL(b.api, address)
	configuredURL, _ := normalizeBaseURL(b.api, cmp.Or(FindEndpoint(name, configured).BaseURL, b.baseURL))
	if overrideURL == configuredURL {
		return ""
	}
	return variable
}
