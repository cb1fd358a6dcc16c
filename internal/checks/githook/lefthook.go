package githook

import (
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/conclave/conclave/internal/workspace"
	"github.com/conclave/conclave/run"
)

// findLefthookConfig returns the path of the config named stem, in any location and format that lefthook supports, or
// "".
func (paths repoPaths) findLefthookConfig(stem string) string {
	for _, name := range []string{stem, "." + stem, filepath.Join(".config", stem)} {
		for _, extension := range []string{".yml", ".yaml", ".toml", ".json", ".jsonc"} {
			if path := filepath.Join(paths.rootDir, name+extension); workspace.PathExists(path) {
				return path
			}
		}
	}
	return ""
}

// getLefthookLocalPath returns the path of the clone-specific config, or "" without lefthook. The default path is
// derived from the shared config's.
func (paths repoPaths) getLefthookLocalPath() string {
	if local := paths.findLefthookConfig("lefthook-local"); local != "" {
		return local
	}
	sharedConfig := paths.findLefthookConfig("lefthook")
	if sharedConfig == "" {
		return ""
	}
	return strings.TrimSuffix(sharedConfig, filepath.Ext(sharedConfig)) + "-local.yml"
}

func (paths repoPaths) addToLefthook() (string, error) {
	path := paths.getLefthookLocalPath()
	document, err := readYAML(path)
	if err != nil {
		return path, err
	}
	hook := getOrCreateMapping(document.Content[0], "pre-commit")
	command := getOrCreateMapping(getOrCreateMapping(hook, "commands"), "conclave")
	if err := command.Encode(map[string]string{"run": checkCommand}); err != nil {
		return path, err
	}
	return path, writeYAML(path, document)
}

func removeFromLefthook(path string) (bool, error) {
	if content, err := readOptionalFile(path); err != nil || !strings.Contains(content, executableConfigKey) {
		return false, err
	}
	document, err := readYAML(path)
	if err != nil {
		return false, err
	}
	deleteKeyPath(document.Content[0], "pre-commit", "commands", "conclave")
	return true, writeYAML(path, document)
}

func readYAML(path string) (*yaml.Node, error) {
	content, err := readOptionalFile(path)
	if err != nil {
		return nil, err
	}
	document := &yaml.Node{}
	err = yaml.Unmarshal([]byte(content), document)
	if len(document.Content) == 0 {
		document = &yaml.Node{
			Kind:        yaml.DocumentNode,
			HeadComment: content,
			Content:     []*yaml.Node{{Kind: yaml.MappingNode}},
		}
	}
	if err != nil || !strings.HasPrefix(filepath.Ext(path), ".y") || document.Content[0].Kind != yaml.MappingNode {
		return nil, run.Invalid("%s is not a YAML mapping; "+
			"manually add a pre-commit command that runs `conclave check pre-commit`", path)
	}
	return document, nil
}

func writeYAML(path string, document *yaml.Node) error {
	if len(document.Content[0].Content) == 0 {
		return writeOrRemoveFile(path, document.HeadComment, 0o644)
	}
	var content strings.Builder
	encoder := yaml.NewEncoder(&content)
	encoder.SetIndent(2)
	if err := encoder.Encode(document); err != nil {
		return err
	}
	return writeOrRemoveFile(path, content.String(), 0o644)
}

func findKeyIndex(mapping *yaml.Node, name string) int {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return i
		}
	}
	return -1
}

// getOrCreateMapping returns the value of key name in mapping, inserting an empty mapping if it is missing or null.
func getOrCreateMapping(mapping *yaml.Node, name string) *yaml.Node {
	if findKeyIndex(mapping, name) < 0 {
		mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: name},
			&yaml.Node{Kind: yaml.MappingNode})
	}
	value := mapping.Content[findKeyIndex(mapping, name)+1]
	if value.Tag == "!!null" {
		*value = yaml.Node{Kind: yaml.MappingNode}
	}
	return value
}

// deleteKeyPath deletes the value at path, and any parent mapping that becomes empty.
func deleteKeyPath(mapping *yaml.Node, path ...string) {
	index := findKeyIndex(mapping, path[0])
	if index < 0 {
		return
	}
	if value := mapping.Content[index+1]; len(path) > 1 {
		deleteKeyPath(value, path[1:]...)
		if len(value.Content) > 0 {
			return
		}
	}
	mapping.Content = slices.Delete(mapping.Content, index, index+2)
}
