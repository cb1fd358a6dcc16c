package config

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/conclave/conclave/internal/datadir"
)

// CollectWebhookVariables returns the variables that the config's webhook refers to and that getenv has.
func (c Config) CollectWebhookVariables(getenv func(string) string) map[string]string {
	variables := map[string]string{}
	os.Expand(c.Governance.Webhook, func(name string) string {
		if value := getenv(name); value != "" {
			variables[name] = value
		}
		return ""
	})
	return variables
}

// CollectProjectWebhookVariables is CollectWebhookVariables for every trusted project.
// It skips a project whose config cannot be read.
func CollectProjectWebhookVariables(h datadir.Home, getenv func(string) string) map[string]string {
	variables := map[string]string{}
	directory := filepath.Dir(Project{}.getTrustPath(h))
	records, _ := os.ReadDir(directory) // The directory is absent until a project is trusted.
	for _, entry := range records {
		record, _ := os.ReadFile(filepath.Join(directory, entry.Name()))
		_, root, _ := strings.Cut(strings.TrimSuffix(string(record), "\n"), " ")
		if settings, err := readFiles(h, root); err == nil {
			maps.Copy(variables, settings.Config.CollectWebhookVariables(getenv))
		}
	}
	return variables
}

// ExpandWebhook substitutes the webhook variables that clients have sent, and lists those that none has.
func (v *SettingsStore) ExpandWebhook(template string) (address string, missing []string) {
	address = os.Expand(template, func(name string) string {
		stored, found := v.webhookVariables.Load(name)
		if !found {
			missing = append(missing, name)
		}
		value, _ := stored.(string)
		return cmp.Or(value, "$"+name)
	})
	return address, missing
}
