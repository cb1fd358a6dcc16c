package main

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const (
	versionVariable = "github.com/conclave/conclave/internal/datadir.version"
	hostTarget      = runtime.GOOS + "/" + runtime.GOARCH
)

type release struct {
	root, version string
	progress      io.Writer
	// stagingDirectory holds the output until all targets are built, so that a failure publishes nothing.
	stagingDirectory string
}

func (r release) publish(targets []string) (err error) {
	files, err := r.readDocuments()
	if err != nil {
		return err
	}
	dist, err := filepath.Abs(filepath.Join(r.root, "dist"))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dist, 0o755); err != nil {
		return err
	}
	if r.stagingDirectory, err = os.MkdirTemp(dist, ".work-"); err != nil {
		return err
	}
	defer os.RemoveAll(r.stagingDirectory)

	hostBinary, err := r.build(hostTarget)
	if err != nil {
		return err
	}
	completions, err := r.verifyBinary(filepath.Join(r.stagingDirectory, hostBinary.name))
	if err != nil {
		return err
	}
	var archives []string
	for _, target := range targets {
		binary := hostBinary
		if target != hostTarget {
			if binary, err = r.build(target); err != nil {
				return err
			}
		}
		name, err := r.writeArchive(target, slices.Concat([]archiveFile{binary}, files, completions))
		if err != nil {
			return err
		}
		archives = append(archives, name)
	}
	for _, name := range archives {
		if err := os.Rename(filepath.Join(r.stagingDirectory, name), filepath.Join(dist, name)); err != nil {
			return err
		}
		fmt.Fprintln(r.progress, "wrote", filepath.Join(dist, name))
	}
	return r.writeChecksums(dist)
}

func (r release) readDocuments() (files []archiveFile, err error) {
	// The licences of the embedded word lists require their notices in every copy.
	sources := map[string]string{"NOTICE.md": "internal/privacy/lexicon/README.md"}
	for _, name := range []string{"README.md", "LICENSE", "NOTICE.md"} {
		content, err := os.ReadFile(filepath.Join(r.root, cmp.Or(sources[name], name)))
		if err != nil {
			return nil, fmt.Errorf("read release document (run from the repository root): %w", err)
		}
		files = append(files, archiveFile{name, 0o644, content})
	}
	return files, nil
}

func (r release) build(target string) (archiveFile, error) {
	fmt.Fprintln(r.progress, "building", target)
	goos, goarch, _ := strings.Cut(target, "/")
	name := "conclave"
	if goos == "windows" {
		name += ".exe"
	}
	path := filepath.Join(r.stagingDirectory, name)
	build := exec.Command("go", "build", "-ldflags", "-s -w -X "+versionVariable+"="+r.version, "-o", path, ".")
	build.Dir, build.Stderr = r.root, r.progress
	build.Env = append(build.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch)
	if err := build.Run(); err != nil {
		return archiveFile{}, fmt.Errorf("build %s: %w", target, err)
	}
	content, err := os.ReadFile(path)
	return archiveFile{name, 0o755, content}, err
}

// verifyBinary checks the version of the host's binary, and returns its completion scripts.
func (r release) verifyBinary(binary string) (completions []archiveFile, err error) {
	runBinary := func(args ...string) ([]byte, error) {
		cmd := exec.Command(binary, args...)
		cmd.Stderr = r.progress
		output, err := cmd.Output()
		if err != nil {
			return nil, fmt.Errorf("conclave %s: %w", strings.Join(args, " "), err)
		}
		return output, nil
	}
	// The linker silently ignores -X for a variable that does not exist.
	versionOutput, err := runBinary("--version")
	if err != nil {
		return nil, err
	}
	if !strings.Contains(string(versionOutput), strings.TrimPrefix(r.version, "v")) {
		return nil, fmt.Errorf("the build reports %q, not %s: check that %s exists", versionOutput, r.version,
			versionVariable)
	}
	for _, script := range []struct{ shell, name string }{
		{"bash", "conclave.bash"}, {"zsh", "_conclave"}, {"fish", "conclave.fish"}, {"powershell", "conclave.ps1"},
	} {
		content, err := runBinary("completion", script.shell)
		if err != nil {
			return nil, err
		}
		completions = append(completions, archiveFile{"completions/" + script.name, 0o644, content})
	}
	return completions, nil
}

func (r release) getFilePrefix() string {
	return "conclave_" + strings.TrimPrefix(r.version, "v") + "_"
}

// writeChecksums covers every archive of this version in dist, so targets can be built in separate runs.
func (r release) writeChecksums(dist string) error {
	entries, err := os.ReadDir(dist)
	if err != nil {
		return err
	}
	checksums := r.getFilePrefix() + "checksums.txt"
	var checksumLines []byte
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, r.getFilePrefix()) && name != checksums && !entry.IsDir() {
			content, err := os.ReadFile(filepath.Join(dist, name))
			if err != nil {
				return err
			}
			checksumLines = fmt.Appendf(checksumLines, "%x  %s\n", sha256.Sum256(content), name)
		}
	}
	return os.WriteFile(filepath.Join(dist, checksums), checksumLines, 0o644)
}
