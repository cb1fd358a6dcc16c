package run

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestInheritModelChoice(t *testing.T) {
	for name, c := range map[string]struct {
		earlier                         Common
		tracedModel, model              string
		expectedProvider, expectedModel string
	}{
		"a pinned provider":      {Common{Provider: "gw"}, "gw/a", "openai/b", "gw", "openai/b"},
		"the provider repeated":  {Common{Provider: "gw"}, "gw/a", "gw/b", "gw", "b"},
		"an id with that prefix": {Common{Provider: "nvidia"}, "nvidia/nvidia/a", "nvidia/b", "nvidia", "nvidia/b"},
		"OpenRouter repeated":    {Common{Provider: "openrouter"}, "openrouter/x/a", "openrouter/x/b", "openrouter", "x/b"},
		"OpenRouter's own id":    {Common{Provider: "openrouter"}, "openrouter/x/a", "openrouter/auto", "openrouter", "openrouter/auto"},
		"an alias":               {Common{Model: "opus"}, "anthropic/claude-opus-5-6", "b", "anthropic", "b"},
		"a completed tag":        {Common{Model: "ollama/qwen"}, "ollama/qwen:latest", "b", "ollama", "b"},
		"no pin":                 {Common{}, "gw/a", "other/b", "", "other/b"},
	} {
		request := Common{Model: c.model}
		request.InheritModelChoice(c.earlier, []Call{{Model: c.tracedModel}})
		assert.Equal(t, []string{c.expectedProvider, c.expectedModel}, []string{request.Provider, request.Model}, name)
	}
}
