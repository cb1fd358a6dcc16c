package guard

import (
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/conclave/conclave/internal/guard/rules"
	"github.com/conclave/conclave/internal/guard/shell"
)

// maxPathLength is the length above which an argument is not a path.
const maxPathLength = 4096

// checkFileAccess applies the path rules to a path as written, and to the files that its glob and symlinks refer to.
func (e *evaluator) checkFileAccess(access fileAccess) {
	// A repeated access adds no match, unless it was exempt the first time.
	if e.isAccessChecked[access] {
		return
	}
	e.isAccessChecked[access] = !e.isExempt
	names := []string{access.path}
	if !isGlob(path.Dir(access.path)) {
		names = append(names, expandGlob(access.path)...)
	}
	for _, name := range names {
		if resolved := e.resolveSymlinks(name); resolved != name && access.kind != rules.Delete {
			names = append(names, resolved)
		}
	}
	for _, name := range slices.Compact(names) {
		e.checkProtectedPath(name, access.kind)
		isAllowed := e.matchPath(e.policy.Allow.Paths, name)
		for _, rule := range e.rules {
			// An unknown program may write its operand, which matters only for the guard's own files.
			isCovered := rule.CoversAccess(access.kind) || access.kind == rules.Mention && rules.IsLocked(rule.ID)
			isExempt := isAllowed && !rules.IsLocked(rule.ID) || rule.ID == ruleOverwriteFile && e.isDisposable(name)
			if isCovered && e.matchPath(rule.Paths, name) && !isExempt {
				e.report(rule.ID, name)
			}
		}
	}
}

// checkOverwrite reports a shell command that replaces an existing file outside the project, or a .env file.
func (e *evaluator) checkOverwrite(name string) {
	name = e.resolveSymlinks(name)
	if isWithin(name, e.ProjectRoot) && path.Base(name) != ".env" || e.isDisposable(name) ||
		e.matchPath(e.policy.Allow.Paths, name) || isArtifact(path.Base(name)) || strings.Contains(name, "/bin/") {
		return
	}
	if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		e.report(ruleOverwriteFile, name)
	}
}

// matchPath reports whether name matches one of patterns and none of the exclusions. Letter case is ignored, because
// it is on the default file systems of macOS and Windows.
func (e *evaluator) matchPath(patterns []string, name string) (isMatch bool) {
	for _, pattern := range patterns {
		pattern, isExclusion := strings.CutPrefix(pattern, "!")
		if (isExclusion || !isMatch) && e.matchGlob(pattern, name) {
			if isExclusion {
				return false
			}
			isMatch = true
		}
	}
	return isMatch
}

// matchGlob also matches the paths below a directory that pattern names without a wildcard.
func (e *evaluator) matchGlob(pattern, name string) bool {
	base := e.ProjectRoot
	if rest, isInHome := strings.CutPrefix(pattern, "~/"); isInHome {
		base, pattern = e.HomeDir, rest
	} else if strings.HasPrefix(pattern, "**/") || strings.HasPrefix(pattern, "/") || strings.Contains(pattern, ":/") {
		base = ""
	}
	if base != "" {
		if !isWithin(name, base) {
			return false
		}
		name = strings.TrimPrefix(name[len(base):], "/")
	}
	pattern, name = strings.ToLower(path.Clean(pattern)), strings.ToLower(name)
	return doublestar.MatchUnvalidated(pattern, name) || isWithin(name, pattern)
}

// isWithin reports whether name is dir or is below it.
func isWithin(name, dir string) bool {
	dir = strings.TrimSuffix(dir, "/")
	if runtime.GOOS == "windows" {
		name, dir = strings.ToLower(name), strings.ToLower(dir)
	}
	rest, found := strings.CutPrefix(name, dir)
	return found && (rest == "" || rest[0] == '/')
}

func isGlob(name string) bool { return strings.ContainsAny(name, "*?[") }

// expandGlob returns the existing paths that a shell would expand pattern to.
func expandGlob(pattern string) []string {
	if !isGlob(pattern) || !shell.IsKnown(pattern) {
		return nil
	}
	// A malformed pattern is a literal name to the shell. Go negates a character class with "^".
	matches, _ := filepath.Glob(strings.ReplaceAll(pattern, "[!", "[^"))
	for i := range matches {
		matches[i] = filepath.ToSlash(matches[i])
	}
	return slices.DeleteFunc(matches, func(match string) bool {
		return strings.HasPrefix(path.Base(match), ".") && !strings.HasPrefix(path.Base(pattern), ".")
	})
}

// resolveSymlinks returns the real path of name, whose last elements need not exist.
func (e *evaluator) resolveSymlinks(name string) string {
	if !filepath.IsAbs(name) {
		return name
	}
	// The paths of one call share most of their directories, so each prefix is resolved once.
	realPrefix, prefixEnd := "", 0
	for end := len(filepath.VolumeName(name)) + 2; end <= len(name); end++ {
		if end < len(name) && name[end] != '/' {
			continue
		}
		realPath, isCached := e.realPaths[name[:end]]
		if !isCached {
			realPath = evaluateSymlinks(name[:end])
			e.realPaths[name[:end]] = realPath
		}
		if realPath == "" {
			break
		}
		realPrefix, prefixEnd = realPath, end
	}
	if realPrefix == name[:prefixEnd] {
		return name
	}
	return path.Join(realPrefix, name[prefixEnd:])
}

// evaluateSymlinks returns the real path of name, or "" if name does not exist.
func evaluateSymlinks(name string) string {
	// EvalSymlinks makes a system call for each element, even if the last one is missing.
	if _, err := os.Stat(name); err != nil {
		return ""
	}
	realPath, _ := filepath.EvalSymlinks(name)
	return filepath.ToSlash(realPath)
}
