// Command generate writes models.json in the working directory from LiteLLM's
// price table (MIT licence). It downloads LiteLLM's latest release with pip, or
// reads the wheel that its argument names.
package main

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/conclave/conclave/internal/llm/catalog"
)

const tablePath = "litellm/model_prices_and_context_window_backup.json"

func main() {
	if err := generateCatalog(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func generateCatalog(wheelPaths []string) error {
	if len(wheelPaths) == 0 {
		directory, err := os.MkdirTemp("", "conclave-catalog-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(directory)
		download := exec.Command("pip", "download", "--quiet", "--no-deps", "--only-binary=:all:", "--dest", directory,
			"litellm")
		if output, err := download.CombinedOutput(); err != nil {
			return fmt.Errorf("pip download litellm: %w\n%s", err, output)
		}
		if wheelPaths, _ = filepath.Glob(filepath.Join(directory, "*.whl")); len(wheelPaths) == 0 {
			return fmt.Errorf("pip saved no wheel in %s", directory)
		}
	}
	wheel, err := zip.OpenReader(wheelPaths[0])
	if err != nil {
		return err
	}
	defer wheel.Close()
	table, err := fs.ReadFile(wheel, tablePath)
	if err != nil {
		return err
	}
	entries, err := convertTable(table)
	if err != nil {
		return err
	}
	log.Printf("%d models from %s", len(entries), filepath.Base(wheelPaths[0]))
	return writeEntries("models.json", entries)
}

// writeEntries writes one entry per line, so that a diff shows which models changed.
func writeEntries(path string, entries []catalog.Entry) (err error) {
	lines := make([][]byte, len(entries))
	for i, entry := range entries {
		if lines[i], err = json.Marshal(entry); err != nil {
			return err
		}
	}
	return os.WriteFile(path, fmt.Appendf(nil, "[\n%s\n]\n", bytes.Join(lines, []byte(",\n"))), 0o644)
}
