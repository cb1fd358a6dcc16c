package coverage

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/conclave/conclave/internal/workspace"
)

// Resolver maps the paths in reports to a project's files.
type Resolver struct {
	project workspace.Workspace
	// filesByName lists the project's files by base name.
	filesByName map[string][]string
	// moduleDirectories maps each Go module path to its directory.
	moduleDirectories map[string]string
}

// NewResolver returns a resolver for files, which are sorted and relative to the project.
func NewResolver(project workspace.Workspace, files []string) *Resolver {
	r := &Resolver{project: project, filesByName: map[string][]string{}, moduleDirectories: map[string]string{}}
	for _, file := range files {
		r.filesByName[path.Base(file)] = append(r.filesByName[path.Base(file)], file)
	}
	for _, file := range r.filesByName["go.mod"] {
		content, _ := project.Read(file) // The go command reports an unreadable go.mod.
		module := modfile.ModulePath([]byte(content))
		// A fixture can declare the same module as the project.
		if previous, isKnown := r.moduleDirectories[module]; !isKnown || len(path.Dir(file)) < len(previous) {
			r.moduleDirectories[module] = path.Dir(file)
		}
	}
	return r
}

// ResolvePaths returns the coverage of report by project-relative path. reportDirectory is the project-relative
// directory of the report. Entries for existing files that are not the project's, such as dependencies and ignored
// files, are dropped. unresolved holds the entries that match no file.
func (r *Resolver) ResolvePaths(report Report, reportDirectory string) (resolved, unresolved Profile) {
	resolved, unresolved = Profile{}, Profile{}
	for name, file := range report.Profile {
		name = normalizePath(name)
		candidates := r.listCandidates(report, name, reportDirectory)
		if index := slices.IndexFunc(candidates, r.isProjectFile); index >= 0 {
			resolved.AddFile(candidates[index], file)
		} else if slices.ContainsFunc(candidates, r.isExistingFile) {
			continue
		} else if match := r.findRelocatedFile(report, name, reportDirectory); match != "" {
			resolved.AddFile(match, file)
		} else {
			unresolved.AddFile(name, file)
		}
	}
	return resolved, unresolved
}

func normalizePath(name string) string {
	return path.Clean(strings.TrimPrefix(strings.ReplaceAll(name, `\`, "/"), "file://"))
}

// listCandidates returns the files that name may denote, most likely first, in the format of Workspace.Rel.
func (r *Resolver) listCandidates(report Report, name, reportDirectory string) (candidates []string) {
	if filepath.IsAbs(name) {
		return []string{r.project.Rel(name)}
	}
	if report.Format == GoProfile {
		for module := path.Dir(name); module != path.Dir(module); module = path.Dir(module) {
			if directory, isModule := r.moduleDirectories[module]; isModule {
				return []string{path.Join(directory, strings.TrimPrefix(name, module))}
			}
		}
	}
	for _, root := range report.SourceRoots {
		if root = normalizePath(root); root != "." {
			candidates = append(candidates, r.project.Rel(path.Join(root, name)))
		}
	}
	// In a monorepo, a path is relative to the package that contains the report.
	for directory := reportDirectory; directory != path.Dir(directory); directory = path.Dir(directory) {
		candidates = append(candidates, path.Join(directory, name))
	}
	// Nx writes the report of libs/a to coverage/libs/a.
	if _, packageDirectory, found := strings.Cut(reportDirectory, "/"); found {
		candidates = append(candidates, path.Join(packageDirectory, name))
	}
	return append(candidates, name)
}

func (r *Resolver) isProjectFile(file string) bool {
	_, found := slices.BinarySearch(r.filesByName[path.Base(file)], file)
	return found
}

func (r *Resolver) isExistingFile(file string) bool {
	if !filepath.IsAbs(file) {
		file = filepath.Join(r.project.Project, file)
	}
	info, err := os.Stat(file)
	return err == nil && !info.IsDir()
}

// findRelocatedFile resolves a path from another machine. A source root distinguishes files that have the same name.
func (r *Resolver) findRelocatedFile(report Report, name, reportDirectory string) string {
	for _, root := range report.SourceRoots {
		if match := r.findBySuffix(path.Join(normalizePath(root), name), reportDirectory, report.Format); match != "" {
			return match
		}
	}
	return r.findBySuffix(name, reportDirectory, report.Format)
}

// findBySuffix returns the project file that shares the most trailing path components with name, or "" if there is
// none or a tie. It resolves Java package paths, and absolute paths from a container.
func (r *Resolver) findBySuffix(name, reportDirectory string, format Format) (best string) {
	nameParts, reportParts := strings.Split(name, "/"), strings.Split(reportDirectory, "/")
	slices.Reverse(nameParts)
	bestSuffixLength, bestPrefixLength := 0, 0
	for _, file := range r.filesByName[path.Base(name)] {
		parts := strings.Split(file, "/")
		prefixLength := countCommonPrefix(parts, reportParts)
		slices.Reverse(parts)
		suffixLength := countCommonPrefix(parts, nameParts)
		// Kotlin and Scala directories need not match the package, so a partial match suffices for JaCoCo.
		if format != JaCoCo && suffixLength < min(len(parts), len(nameParts)) {
			continue
		}
		switch order := cmp.Or(suffixLength-bestSuffixLength, prefixLength-bestPrefixLength); {
		case order > 0:
			best, bestSuffixLength, bestPrefixLength = file, suffixLength, prefixLength
		case order == 0:
			best = ""
		}
	}
	return best
}

func countCommonPrefix(a, b []string) (count int) {
	for count < min(len(a), len(b)) && a[count] == b[count] {
		count++
	}
	return count
}
