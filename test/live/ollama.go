//go:build live

// Package live tests Conclave against a real Ollama with a small open model, both of
// which it fetches on first use:
//
//	go test -tags live -timeout 90m ./test/live
//
// CONCLAVE_LIVE_CACHE overrides the download directory (default: the user's cache directory), and
// CONCLAVE_LIVE_MODEL names another Hugging Face model with the ChatML template.
package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/procgroup"
)

const defaultModel = "HuggingFaceTB/SmolLM2-1.7B-Instruct"

// ollamaServer is the Ollama that this test binary runs.
type ollamaServer struct {
	cacheDirectory, program, host, model string
	stop                                 func()
}

var (
	sharedServer = ollamaServer{stop: func() {}}
	startOnce    = sync.OnceValue(sharedServer.start)
)

// StartOllama returns the values for OLLAMA_HOST and OLLAMA_MODEL. The first call starts
// a server that is private to the tests, with cloud models disabled.
func StartOllama(t testing.TB) (host, model string) {
	t.Helper()
	if err := startOnce(); err != nil {
		t.Fatalf("setting up Ollama: %v", err)
	}
	return sharedServer.host, sharedServer.model
}

// Shutdown stops the server, if one was started. TestMain must call it.
func Shutdown() { sharedServer.stop() }

func (s *ollamaServer) start() (err error) {
	if s.cacheDirectory = os.Getenv("CONCLAVE_LIVE_CACHE"); s.cacheDirectory == "" {
		if s.cacheDirectory, err = os.UserCacheDir(); err != nil {
			return err
		}
		s.cacheDirectory = filepath.Join(s.cacheDirectory, "conclave-live")
	}
	if s.cacheDirectory, err = filepath.Abs(s.cacheDirectory); err != nil {
		return err
	}
	if err := os.MkdirAll(s.cacheDirectory, 0o700); err != nil {
		return err
	}
	if s.program, err = findOrInstall(filepath.Join(s.cacheDirectory, "conda")); err != nil {
		return err
	}
	if err := s.serve(); err != nil {
		return err
	}
	return s.importModel(cmp.Or(os.Getenv("CONCLAVE_LIVE_MODEL"), defaultModel))
}

func findOrInstall(prefix string) (string, error) {
	installed := filepath.Join(prefix, "bin", "ollama")
	for _, candidate := range []string{"ollama", installed} {
		if program, err := exec.LookPath(candidate); err == nil {
			return program, nil
		}
	}
	out, err := exec.Command(
		"micromamba",
		"create",
		"-y",
		"-p",
		prefix,
		"-c",
		"conda-forge",
		"ollama=*=cpu*",
	).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("ollama is not on PATH, and micromamba could not install it: %w\n%s", err, out)
	}
	return installed, nil
}

// newCommand returns an ollama command that is isolated from the user's models, identity and server.
func (s *ollamaServer) newCommand(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.program, args...)
	cmd.Env = append(datadir.GetChildEnviron(), "HOME="+s.cacheDirectory, "USERPROFILE="+s.cacheDirectory,
		"OLLAMA_MODELS="+filepath.Join(s.cacheDirectory, "models"), "OLLAMA_HOST="+s.host, "OLLAMA_NO_CLOUD=1")
	return cmd
}

func (s *ollamaServer) serve() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.host = listener.Addr().String()
	if err := listener.Close(); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(s.cacheDirectory, "ollama.log"))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	cmd := s.newCommand(ctx, "serve")
	cmd.Stdout, cmd.Stderr = log, log
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		defer log.Close()
		fmt.Fprintln(log, "ollama ended:", procgroup.Run(cmd))
	}()
	s.stop = func() {
		cancel()
		<-exited
	}

	for deadline := time.After(2 * time.Minute); ; {
		if resp, err := http.Get("http://" + s.host + "/api/version"); err == nil {
			return resp.Body.Close()
		}
		select {
		case <-exited:
		case <-deadline:
		case <-time.After(100 * time.Millisecond):
			continue
		}
		return errors.New("the server did not start; see " + log.Name())
	}
}
