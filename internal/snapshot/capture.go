package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/conclave/conclave/internal/attachments"
	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/git"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/run"
)

// Limits on a snapshot.
const (
	// MaxFileBytes is the size above which a file is listed but cannot be read.
	MaxFileBytes = 2 << 20
	// MaxCopiedBytes bounds the total size of the files whose content git does not have.
	MaxCopiedBytes = 64 << 20
	MaxFileCount   = 200_000
	maxPathLength  = 300
)

// Values of File.SkipReason.
const (
	reasonBinary     = "a binary file"
	reasonTooLarge   = "larger than 2 MiB"
	reasonLink       = "a symbolic link"
	reasonSubmodule  = "a submodule or a nested repository"
	reasonEncrypted  = "encrypted in the repository"
	reasonUnreadable = "unreadable"
)

// Options selects the content of a snapshot. The default is the working tree, with its untracked files.
type Options struct {
	// Directory is the absolute path of the project. It may be a subdirectory of a repository.
	Directory string
	// IsStaged selects the index.
	IsStaged bool
	// Commit selects a revision.
	Commit string
	// Keys are masked even where no rule would recognise them.
	Keys []string
	// HomeDirectory is Conclave's home, which is excluded if it is inside the project.
	HomeDirectory string
	// Environ is git's environment. The default is datadir.GetChildEnviron.
	Environ []string
}

// Capture takes a snapshot. Outside a git repository it copies the directory, without hidden files and without what
// its .gitignore files match. A project that cannot be captured gives a *run.InputError.
func Capture(ctx context.Context, options Options) (*Manifest, error) {
	directory, err := filepath.EvalSymlinks(options.Directory)
	if err != nil || !filepath.IsAbs(directory) {
		return nil,
			run.Invalid("the project directory %q does not exist, or is not an absolute path", options.Directory)
	}
	repo := newRepo(directory, options.Environ)
	manifest := &Manifest{Directory: directory}
	isWorkingTree := !options.IsStaged && options.Commit == ""
	var files []File
	switch {
	case repo.Exists():
		if manifest.GitDir, err = repo.RunGit(ctx, "rev-parse", "--absolute-git-dir"); err == nil {
			files, err = listRepository(ctx, repo, manifest.GitDir, options)
		}
	case isWorkingTree:
		files, err = listDirectory(ctx, directory)
	default:
		return nil, run.Invalid("%s is not in a git repository", directory)
	}
	if err == nil {
		files = normalizeListing(files, directory, options.HomeDirectory)
		if len(files) > MaxFileCount {
			err = fmt.Errorf("it has %d files, and the limit is %d; choose a subdirectory", len(files), MaxFileCount)
		} else if isWorkingTree {
			files, err = readWorkingTree(ctx, repo, files, options.Keys)
		} else {
			err = markUnreadableBlobs(ctx, repo, files)
		}
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, run.Invalid("cannot take a snapshot of %s: %v", directory, err)
	}
	manifest.Files = maskPaths(files, options.Keys)
	return manifest, nil
}

// newRepo disables the lazy fetch of a partial clone, which would run the transport that the repository configures.
func newRepo(directory string, environ []string) git.Repo {
	if environ == nil {
		environ = datadir.GetChildEnviron()
	}
	return git.Repo{Dir: directory, Environ: append(slices.Clip(environ),
		"GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none", "GIT_NO_REPLACE_OBJECTS=1")}
}

// listRepository uses only git commands that read no file content, and so run no filter.
func listRepository(ctx context.Context, repo git.Repo, gitDir string, options Options) (files []File, err error) {
	var entries []git.Entry
	if options.Commit == "" {
		entries, err = repo.ListIndex(ctx, gitDir)
	} else if commit, parseErr := repo.RunGit(ctx, "rev-parse", "--verify", "--end-of-options",
		options.Commit+"^{commit}"); parseErr == nil {
		entries, err = repo.ListTree(ctx, commit)
	} else {
		err = fmt.Errorf("unknown commit %q", options.Commit)
	}
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if options.IsStaged && entry.HasConflict {
			return nil, fmt.Errorf("git has an unresolved conflict in %q", entry.Path)
		}
		file := File{Path: entry.Path, Blob: entry.Blob, indexStat: entry.Stat}
		switch entry.Mode {
		case "120000":
			file = File{Path: entry.Path, SkipReason: reasonLink}
		case "160000":
			file = File{Path: entry.Path, SkipReason: reasonSubmodule}
		}
		files = append(files, file)
	}
	if options.IsStaged || options.Commit != "" {
		return files, nil
	}
	untracked, err := repo.RunGit(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	for name := range strings.FieldsFuncSeq(untracked, isNUL) {
		file := File{Path: strings.TrimSuffix(name, "/")}
		if file.Path != name {
			file.SkipReason = reasonSubmodule
		}
		files = append(files, file)
	}
	return files, err
}

func isNUL(r rune) bool { return r == 0 }

// listDirectory omits hidden files, since without a repository nothing else separates .env or .ssh from source code.
func listDirectory(ctx context.Context, directory string) (files []File, err error) {
	paths, err := attachments.WalkDirectory(ctx, directory)
	for _, absolutePath := range paths {
		name, _ := filepath.Rel(directory, absolutePath) // Both paths are absolute.
		if name = filepath.ToSlash(name); !strings.Contains("/"+name, "/.") {
			files = append(files, File{Path: name})
		}
	}
	return files, err
}

// normalizeListing sorts files, and removes duplicates and paths that leave the project or enter .git or the home.
func normalizeListing(files []File, directory, homeDirectory string) []File {
	homePrefix := "\x00"
	if resolved, err := filepath.EvalSymlinks(homeDirectory); err == nil && homeDirectory != "" {
		homePrefix = resolved + string(os.PathSeparator)
	}
	if strings.HasPrefix(directory+string(os.PathSeparator), homePrefix) {
		homePrefix = "\x00" // The user chose a project inside the home.
	}
	files = slices.DeleteFunc(files, func(file File) bool {
		return !filepath.IsLocal(file.Path) || strings.Contains("/"+strings.ToLower(file.Path)+"/", "/.git/") ||
			strings.HasPrefix(filepath.Join(directory, file.Path), homePrefix)
	})
	return sortFiles(files)
}

func sortFiles(files []File) []File {
	slices.SortStableFunc(files, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
	return slices.CompactFunc(files, func(a, b File) bool { return a.Path == b.Path })
}

func markUnreadableBlobs(ctx context.Context, repo git.Repo, files []File) error {
	var ids []string
	for _, file := range files {
		if file.Blob != "" {
			ids = append(ids, file.Blob)
		}
	}
	sizes, err := repo.GetBlobSizes(ctx, ids)
	for i, file := range files {
		switch size, isPresent := sizes[file.Blob]; {
		case file.Blob == "":
		case !isPresent:
			files[i].SkipReason = "missing from this clone"
		case size > MaxFileBytes:
			files[i].SkipReason = reasonTooLarge
		}
	}
	return err
}

// maskPaths masks secrets in paths, and escapes those that JSON or a line of a listing cannot hold.
func maskPaths(files []File, keys []string) []File {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = file.Path
		if !utf8.ValidString(file.Path) || strings.ContainsFunc(file.Path, unicode.IsControl) {
			names[i] = strings.Trim(strconv.Quote(file.Path), `"`)
		}
	}
	// One scan of the listing is faster than one for each path, but a match in it can span two paths.
	listing, _ := secrets.Mask(strings.Join(names, "\n"), keys...)
	maskedNames := strings.Split(listing, "\n")
	for i, name := range names {
		if i >= len(maskedNames) || maskedNames[i] != name {
			name, _ = secrets.Mask(name, keys...)
		}
		files[i].Path = name
	}
	return sortFiles(files)
}
