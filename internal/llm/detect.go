package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// Endpoint is an entry under "providers:" in config.yaml. It adjusts the built-in
// provider of the same name, or declares a custom endpoint or a command.
type Endpoint struct {
	API     API    `json:"api,omitempty" yaml:"api"`
	BaseURL string `json:"baseUrl,omitempty" yaml:"baseUrl"`
	// KeyEnv names the environment variable that holds the key.
	KeyEnv string `json:"keyEnv,omitempty" yaml:"keyEnv"`
	Model  string `json:"model,omitempty" yaml:"model"`
	// Models are assigned to the provider's participants round-robin.
	Models []string `json:"models,omitempty" yaml:"models"`
	// Headers are sent with every request. ${NAME} in a value is an environment variable.
	Headers map[string]string `json:"headers,omitempty" yaml:"headers"`
	Command []string          `json:"command,omitempty" yaml:"command"`
	// PassEnv names the variables that Command receives in addition to inheritedVariables.
	PassEnv     []string `json:"passEnv,omitempty" yaml:"passEnv"`
	Local       bool     `json:"local,omitempty" yaml:"local"`
	Concurrency int      `json:"concurrency,omitempty" yaml:"concurrency"`
}

// Validate validates the entry for the named provider.
func (e Endpoint) Validate(name string) error {
	name = NormalizeName(name)
	b, reserved := findBuiltin(name)
	if name == ollamaName {
		b.api, reserved = Ollama, true
	}
	switch api := e.getAPI(b.api); {
	case !isValidName(name):
		return errors.New("a provider name may contain only letters, digits, '-' and '_'")
	case !slices.Contains([]API{OpenAI, Anthropic, Ollama, Command}, api):
		return fmt.Errorf("api is %q; expected openai, anthropic, ollama or command", e.API)
	case reserved && api != b.api:
		return fmt.Errorf("%s is built in and uses the %s API; rename this entry", name, b.api)
	case (api == Command) != (len(e.Command) > 0):
		return errors.New("command (a list of the program and its arguments) is required with api: command, and " +
			"invalid with any other api")
	case api == Command && (e.BaseURL != "" || e.KeyEnv != ""):
		return errors.New("baseUrl and keyEnv are invalid with command; list its variables in passEnv")
	case api != Command && len(e.PassEnv) > 0:
		return errors.New("passEnv requires command")
	case api != Command && !reserved && e.BaseURL == "":
		return errors.New("baseUrl or command is missing")
	case e.KeyEnv != "" && (!isValidName(e.KeyEnv) || strings.Contains(e.KeyEnv, "-")):
		return errors.New("keyEnv is the name of an environment variable, not the key itself")
	case e.Model != "" && len(e.Models) > 0:
		return errors.New("set model or models, not both")
	case slices.ContainsFunc(e.Models, func(id string) bool { return strings.TrimSpace(id) == "" }):
		return errors.New("models has an empty entry")
	case api == Command && len(e.Headers) > 0:
		return errors.New("headers is invalid with command")
	case e.Concurrency < 0:
		return errors.New("concurrency must not be negative")
	case e.BaseURL != "":
		if _, err := normalizeBaseURL(api, e.BaseURL); err != nil {
			return fmt.Errorf("baseUrl is %w", err)
		}
	}
	return validateHeaders(e.Headers)
}

func (e Endpoint) getAPI(fallback API) API {
	if len(e.Command) > 0 {
		fallback = Command
	}
	return cmp.Or(API(strings.ToLower(string(e.API))), fallback, OpenAI)
}

func isValidName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return !isLetter(r) && !strings.ContainsRune("0123456789-_", r)
	})
}

// DetectProviders returns the enabled providers: built-in cloud providers, custom providers sorted by name, then Ollama
// if it responds. Environment variables take precedence over the config and the keychain. stateDir holds Login's
// marker files.
func DetectProviders(ctx context.Context, getenv func(string) string, configured map[string]Endpoint,
	stateDir string) ([]Provider, error) {
	entries := map[string]Endpoint{}
	for _, configuredName := range slices.Sorted(maps.Keys(configured)) {
		name := NormalizeName(configuredName)
		if err := configured[configuredName].Validate(name); err != nil {
			return nil, fmt.Errorf("providers.%s: %w", configuredName, err)
		}
		if _, isDuplicate := entries[name]; isDuplicate {
			return nil, fmt.Errorf("providers.%s: %s is declared twice", configuredName, name)
		}
		entries[name] = configured[configuredName]
	}
	names := listBuiltinNames()
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if !slices.Contains(names, name) && name != ollamaName {
			names = append(names, name)
		}
	}

	d := detector{getenv, stateDir}
	var providers []Provider
	for _, name := range append(names, ollamaName) {
		p, isEnabled, err := d.detectProvider(ctx, name, entries[name])
		if err != nil {
			return nil, err
		}
		if isEnabled {
			providers = append(providers, p)
		}
	}
	return providers, nil
}

type detector struct {
	getenv   func(string) string
	stateDir string
}

// lookupFirstVariable returns the value and name of the first variable in names that is set.
func (d detector) lookupFirstVariable(names ...string) (value, name string) {
	for _, name := range names {
		// Env files may retain quotes, and editors pass an unset ${NAME} through unexpanded.
		value := strings.Trim(d.getenv(name), " \t\r\n\"'")
		if value != "" && !strings.HasPrefix(value, "${") {
			return value, name
		}
	}
	return "", ""
}

func (d detector) detectProvider(ctx context.Context, name string, e Endpoint) (p Provider, isEnabled bool, err error) {
	b, _ := findBuiltin(name)
	model, _ := d.lookupFirstVariable(b.listVariables("MODEL")...)
	p = Provider{Name: name, API: e.getAPI(b.api), Model: cmp.Or(model, e.Model), Models: e.Models, Local: e.Local,
		Concurrency: e.Concurrency}
	if p.API == Command {
		return withCommand(p, e, d.getenv), true, nil
	}

	keyVariables := b.listVariables("API_KEY")
	if e.KeyEnv != "" {
		keyVariables = []string{e.KeyEnv}
	}
	if p.Key, p.KeySetting = d.lookupFirstVariable(keyVariables...); p.Key == "" {
		p = withStoredKey(ctx, p, d.stateDir)
	}
	if strings.ContainsFunc(p.Key, unicode.IsControl) {
		p.Key, p.SetupError = "", p.KeySetting+" contains a line break or a control character. Set it to only the key"
	}
	d.addHeaders(&p, e.Headers)
	if name == ollamaName {
		return d.detectOllama(ctx, p, e)
	}

	address, source := d.lookupFirstVariable(b.listVariables("BASE_URL")...)
	if address != "" && address != e.BaseURL {
		p.Local = false // The config's local flag applies only to the configured base URL.
	}
	if p.BaseURL, err = normalizeBaseURL(p.API, cmp.Or(address, e.BaseURL, b.baseURL)); err != nil {
		return p, false, fmt.Errorf("%s: %w", cmp.Or(source, "providers."+name+".baseUrl"), err)
	}
	if p.hasDefaultBaseURL() {
		p.Local = false
	}
	if b.api == Anthropic {
		d.addAnthropicSettings(&p)
	}
	keyless := e.KeyEnv == "" && !p.hasDefaultBaseURL()
	return p, p.Key != "" || p.SetupError != "" || keyless, nil
}

// addAnthropicSettings reads the variables that Conclave shares with Claude Code.
func (d detector) addAnthropicSettings(p *Provider) {
	p.Workspace, _ = d.lookupFirstVariable(workspaceVariable)
	if p.hasDefaultBaseURL() {
		// The rest configure a gateway, and its token must not be sent to Anthropic.
		return
	}
	if token, variable := d.lookupFirstVariable(authTokenVariable); token != "" {
		p.Key, p.KeySetting, p.IsBearerKey = token, variable, true
	}
	headerLines, _ := d.lookupFirstVariable(customHeadersVariable)
	d.addHeaders(p, parseHeaderLines(headerLines))
	aliases := map[string]string{}
	for _, family := range claudeFamilies {
		if id, _ := d.lookupFirstVariable(getAliasVariable(family)); id != "" {
			aliases[family], p.ModelAliases = id, aliases
		}
	}
}

// normalizeBaseURL validates address and removes the path suffixes that the API's client appends.
func normalizeBaseURL(api API, address string) (string, error) {
	if api == Ollama {
		address = normalizeOllamaURL(address)
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		// The address is not quoted, since it may hold a password.
		return "", errors.New("not a valid http:// or https:// address")
	}
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/chat/completions")
	if api != OpenAI {
		u.Path = strings.TrimSuffix(u.Path, "/v1")
	}
	return u.String(), nil
}
