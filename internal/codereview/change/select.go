package change

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/run"
)

// Sizes above which a deleted file or a data file is skipped.
const (
	maxDeletedFileBytes = 32 << 10
	maxDataFileBytes    = 128 << 10
)

// skipPatterns holds the files that nobody writes by hand. A change cannot extend the list.
var skipPatterns = []struct {
	reason string
	globs  []string
}{
	{"a lock file", []string{"*.lock", "*.lockb", "*-lock.{json,yaml}", "*.lock.{json,hcl}", "npm-shrinkwrap.json",
		"go.sum", "go.work.sum", "*.lockfile", "Package.resolved"}},
	{"vendored code", []string{"{vendor,third_party}/**", "node_modules"}},
	{"minified code or a source map", []string{"*.min.{js,mjs,css}", "*.{js,mjs,css}.map"}},
	{"generated code", []string{"*.pb.{go,cc,h}", "*_pb2.{py,pyi}", "*_pb2_grpc.py", "zz_generated.*"}},
}

// matchesGlob follows .gitignore: a glob with no slash matches at any depth, and a directory matches its files.
func matchesGlob(glob, name string) bool {
	glob = strings.TrimSuffix(strings.ReplaceAll(strings.TrimSpace(glob), `\`, "/"), "/")
	if !strings.Contains(glob, "/") {
		glob = "**/" + glob
	}
	glob = strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/")
	return doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob+"/**", name)
}

func validateGlobs(globs []string) error {
	for _, glob := range globs {
		if !doublestar.ValidatePattern(strings.ReplaceAll(glob, `\`, "/")) {
			return run.Invalid("invalid value %q for --exclude: expected a glob, such as docs/** or *.snap", glob)
		}
	}
	return nil
}

// getPathSkipReason returns why a file is skipped whatever its content, or "".
func getPathSkipReason(file entry, excludeGlobs []string) string {
	isMatch := func(glob string) bool { return matchesGlob(glob, file.Path) }
	switch {
	case strings.HasPrefix(file.Path, "../"):
		return "outside the project"
	case slices.ContainsFunc(excludeGlobs, isMatch):
		return "excluded"
	case file.newMode == modeSubmodule || file.newMode == modeAbsent && file.oldMode == modeSubmodule:
		return "a submodule"
	case file.newMode == modeLink || file.newMode == modeAbsent && file.oldMode == modeLink:
		return "a symbolic link"
	}
	for _, pattern := range skipPatterns {
		if slices.ContainsFunc(pattern.globs, isMatch) {
			return pattern.reason
		}
	}
	return ""
}

// getContentSkipReason returns why a text file is skipped, or "".
func getContentSkipReason(file entry, oldText, newText string) string {
	dataExtensions := []string{".json", ".jsonl", ".ndjson", ".geojson", ".csv", ".tsv", ".xml", ".svg", ".txt", ".log",
		".snap", ".golden", ".po", ".har", ".ipynb"}
	switch {
	case file.Change == run.FileDeleted && len(oldText) > maxDeletedFileBytes:
		return "a deleted file over 32 KiB"
	case len(newText) > maxDataFileBytes && slices.Contains(dataExtensions, strings.ToLower(path.Ext(file.Path))):
		return "a data file over 128 KiB"
	case hasGeneratedHeader(oldText) && (hasGeneratedHeader(newText) || file.Change == run.FileDeleted):
		// The header counts only if the base has it, so that a change cannot exempt itself.
		return "generated code"
	case strings.HasPrefix(oldText, "version https://git-lfs.") && !isSourceFile(file.Path):
		return "stored in Git LFS"
	}
	return ""
}

func hasGeneratedHeader(content string) bool {
	const headerBytes = 512
	header := strings.ToLower(content[:min(len(content), headerBytes)])
	return strings.Contains(header, "@generated") ||
		strings.Contains(header, "generated") && strings.Contains(header, "do not edit")
}

func isSourceFile(name string) bool { return participants.IsSourceCode(name, "") }
