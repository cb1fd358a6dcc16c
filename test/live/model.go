//go:build live

package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
)

// modelfile gives imported weights the ChatML template, which Ollama does not read from
// them. num_thread leaves cores for the tests, because inference threads that share a core busy-wait.
const modelfile = `FROM .
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER stop <|im_start|>
PARAMETER num_thread %d
`

// importModel downloads a Hugging Face repository and imports it, unless an earlier run did.
func (s *ollamaServer) importModel(repository string) error {
	ctx := context.Background()
	s.model = strings.ToLower(path.Base(repository))
	if s.newCommand(ctx, "show", s.model).Run() == nil {
		return nil
	}
	dir, err := os.MkdirTemp(s.cacheDirectory, "download-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	hubURL := cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co")
	for _, name := range []string{"config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "model.safetensors"} {
		if err := downloadFile(hubURL+"/"+repository+"/resolve/main/"+name, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	if err := os.WriteFile(
		filepath.Join(dir, "Modelfile"),
		fmt.Appendf(nil, modelfile, max(1, runtime.NumCPU()/2)),
		0o600,
	); err != nil {
		return err
	}
	create := s.newCommand(ctx, "create", "--quantize", "q4_K_M", s.model)
	create.Dir = dir
	if out, err := create.CombinedOutput(); err != nil {
		return fmt.Errorf("importing %s: %w\n%s", repository, err, out[max(0, len(out)-500):])
	}
	return nil
}

func downloadFile(url, file string) error {
	resp, err := http.Get(url)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("downloading %s: %s", url, resp.Status)
	}
	out, err := os.Create(file)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, resp.Body)
	return errors.Join(err, out.Close())
}
