package llm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/llm/catalog"
)

// builtin is a cloud provider that requires only an API key.
type builtin struct {
	name    string
	api     API
	baseURL string
	// prefixes are its environment variable prefixes: PREFIX_API_KEY, PREFIX_BASE_URL and PREFIX_MODEL.
	prefixes []string
	dialect  dialect
	models   modelSelection
}

// modelSelection names the models that are used when the user chooses none.
type modelSelection struct {
	// defaults are assigned to participants round-robin.
	defaults []string
	// strongest and cheapest are further choices for governance's routing.
	strongest, cheapest string
}

// dialect describes a provider's deviations from its wire protocol.
type dialect struct {
	// usesMaxCompletionTokens sends max_completion_tokens in place of max_tokens.
	usesMaxCompletionTokens bool
	schema                  schemaSupport
	// nestedEffort sends reasoning.effort in place of reasoning_effort.
	nestedEffort bool
	// noMediumEffort sends high in place of medium.
	noMediumEffort bool
	// cacheControlPrefix is the id prefix of the models that cache only up to a cache_control marker.
	cacheControlPrefix string
	// requiresReasoningContent resends reasoning_content with each turn's tool calls, even if it is empty.
	requiresReasoningContent bool
}

// schemaSupport is a provider's level of JSON Schema support.
type schemaSupport int

const (
	schemaAccepted     schemaSupport = iota // accepted but possibly ignored, so the prompt repeats the schema
	schemaEnforced                          // enforced for the models in the catalog
	schemaJSONModeOnly                      // only JSON mode is available
	schemaUnsupported                       // neither is available for streaming requests
)

const ollamaName = "ollama"

var builtins = [...]builtin{
	{"openai", OpenAI, "https://api.openai.com/v1", []string{"OPENAI"},
		dialect{usesMaxCompletionTokens: true, schema: schemaEnforced},
		modelSelection{[]string{"gpt-6.2-sol"}, "gpt-6.3-astra", "gpt-6-luna"}},
	{"anthropic", Anthropic, "https://api.anthropic.com", []string{"ANTHROPIC"}, dialect{schema: schemaEnforced},
		modelSelection{[]string{"claude-sonnet-5-6"}, "claude-opus-5-6", "claude-haiku-5-5"}},
	{"openrouter", OpenAI, "https://openrouter.ai/api/v1", []string{"OPENROUTER"},
		dialect{nestedEffort: true, cacheControlPrefix: "anthropic/"},
		modelSelection{[]string{"anthropic/claude-sonnet-5.6", "openai/gpt-6.2-sol", "google/gemini-3.8-flash",
			"x-ai/grok-4.7"},
			"anthropic/claude-opus-5.6", "openai/gpt-6-luna"}},
	{"groq", OpenAI, "https://api.groq.com/openai/v1", []string{"GROQ"},
		dialect{usesMaxCompletionTokens: true, schema: schemaUnsupported},
		modelSelection{[]string{"openai/gpt-oss-120b"}, "openai/gpt-oss-120b", "openai/gpt-oss-20b"}},
	{"google", OpenAI, "https://generativelanguage.googleapis.com/v1beta/openai", []string{"GEMINI", "GOOGLE"},
		dialect{},
		modelSelection{[]string{"gemini-3.8-flash"}, "gemini-4-carbon", "gemini-3.5-flash-lite"}},
	{"deepseek", OpenAI, "https://api.deepseek.com", []string{"DEEPSEEK"},
		dialect{schema: schemaJSONModeOnly, noMediumEffort: true, requiresReasoningContent: true},
		modelSelection{[]string{"deepseek-flash"}, "deepseek-v4-pro", "deepseek-flash"}},
}

// getDialect returns the dialect for model. It depends on the model id, because OPENAI_BASE_URL often points to other
// servers, and custom endpoints often serve OpenAI's models.
func (p Provider) getDialect(model string) dialect {
	b, _ := findBuiltin(p.Name)
	d := b.dialect
	_, known := catalog.Find(p.Name, model)
	if !known && d.schema == schemaEnforced {
		d.schema = schemaAccepted
	}
	if p.Name == "openai" && !known && !p.hasDefaultBaseURL() {
		d.usesMaxCompletionTokens = false
	}
	for _, prefix := range []string{"o1", "o3", "o4", "gpt-5", "gpt-6"} { // these refuse max_tokens
		d.usesMaxCompletionTokens = d.usesMaxCompletionTokens || strings.HasPrefix(model, prefix)
	}
	return d
}

func listBuiltinNames() (names []string) {
	for _, b := range builtins {
		names = append(names, b.name)
	}
	return names
}

func findBuiltin(name string) (builtin, bool) {
	i := slices.IndexFunc(builtins[:], func(b builtin) bool { return b.name == name })
	if i < 0 {
		return builtin{}, false
	}
	return builtins[i], true
}

func (b builtin) listVariables(suffix string) []string {
	var names []string
	for _, prefix := range b.prefixes {
		names = append(names, prefix+"_"+suffix)
	}
	return names
}

// hasDefaultBaseURL reports whether p is a built-in provider that uses its default base URL.
func (p Provider) hasDefaultBaseURL() bool {
	b, ok := findBuiltin(p.Name)
	return ok && p.BaseURL == b.baseURL
}

// IsBuiltinProvider reports whether name is Ollama or a built-in cloud provider.
func IsBuiltinProvider(name string) bool {
	name = NormalizeName(name)
	_, isCloudProvider := findBuiltin(name)
	return isCloudProvider || name == ollamaName
}

// AcceptsVendorPrefix reports whether p may have a model id that starts with the built-in provider name vendor and a
// slash. A custom base URL may be a gateway with any ids. OpenRouter and Groq prefix ids with a cloud vendor.
func (p Provider) AcceptsVendorPrefix(vendor string) bool {
	if !p.hasDefaultBaseURL() {
		return true
	}
	b, _ := findBuiltin(p.Name)
	return NormalizeName(vendor) != ollamaName && strings.Contains(b.models.defaults[0], "/")
}

// getSettingName returns the name of the environment variable or config field that holds a setting.
func (p Provider) getSettingName(variableSuffix, field string) string {
	if b, ok := findBuiltin(p.Name); ok {
		return b.listVariables(variableSuffix)[0]
	}
	if p.Name == ollamaName {
		return "OLLAMA_" + strings.Replace(variableSuffix, "BASE_URL", "HOST", 1)
	}
	return fmt.Sprintf("providers.%s.%s in config.yaml", p.Name, field)
}

// GetMaxConcurrency returns the maximum number of concurrent calls to the provider.
func (p Provider) GetMaxConcurrency() int {
	switch {
	case p.Concurrency > 0:
		return p.Concurrency
	case p.API == Ollama: // Ollama serves one request at a time by default; a second keeps its queue non-empty.
		return 2
	case p.API == Command || p.Local:
		return 4
	}
	return remoteMaxConcurrency
}

const remoteMaxConcurrency = 600

// NormalizeName returns the canonical form of a user-supplied provider name.
func NormalizeName(name string) string {
	name = strings.ToLower(strings.TrimSpace(name))
	if name == "gemini" {
		return "google"
	}
	return name
}

// ListKeyVariables lists the environment variables that hold built-in providers' keys.
func ListKeyVariables() []string {
	var names []string
	for _, b := range builtins {
		names = append(names, b.listVariables("API_KEY")...)
	}
	return names
}

// GetSetupInstructions returns setup instructions for the named provider, or for all providers if name is empty.
func GetSetupInstructions(name string) string {
	name = NormalizeName(name)
	if b, ok := findBuiltin(name); ok {
		return fmt.Sprintf("Set %s, or run `conclave login %s`.", strings.Join(b.listVariables("API_KEY"), " or "),
			name)
	}
	switch name {
	case ollamaName:
		return "Start Ollama with `ollama serve`, and set OLLAMA_HOST if it is not at " + defaultOllamaHost + "."
	case "":
		return "No model provider is set up. Do one of these:\n" +
			"  - set one of " + strings.Join(ListKeyVariables(), ", ") + "\n" +
			"  - run `conclave login PROVIDER` to keep a key in the system keychain\n" +
			"  - start Ollama (`ollama serve`) with a chat model pulled, to run on this machine\n" +
			"  - set OPENAI_BASE_URL and OPENAI_MODEL for any OpenAI-compatible server"
	}
	return fmt.Sprintf("Use one of %s or %s, or declare %q under providers in config.yaml and set the variable that "+
		"its keyEnv names.", strings.Join(listBuiltinNames(), ", "), ollamaName, name)
}
