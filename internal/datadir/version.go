package datadir

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"
)

const modulePath = "github.com/conclave/conclave"

// version is set in a release by
// -ldflags "-X github.com/conclave/conclave/internal/datadir.version=v1.2.3".
var version string

// Version is this build's release, else its module version, else "dev".
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if m.Path == modulePath && semver.IsValid(m.Version) {
				return m.Version
			}
		}
	}
	return "dev"
}

// isNewerRelease reports whether both versions are releases and a is the later.
func isNewerRelease(a, b string) bool {
	a, b = "v"+strings.TrimPrefix(a, "v"), "v"+strings.TrimPrefix(b, "v")
	return isRelease(a) && isRelease(b) && semver.Compare(a, b) > 0
}

func isRelease(v string) bool {
	return semver.IsValid(v) && semver.Build(v) == "" && !module.IsPseudoVersion(v)
}

// GetBuildID returns an id of a Go executable, or "" if the file cannot be read. The linker writes a hash
// of the whole program near the start of the file, so hashing a prefix is sufficient, and copies of
// one build have the same id.
func GetBuildID(binary string) string {
	f, err := os.Open(binary)
	if err != nil {
		return ""
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return ""
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, io.LimitReader(f, 32<<10)); err != nil {
		return ""
	}
	return fmt.Sprintf("%x-%x", hash.Sum(nil)[:8], info.Size())
}
