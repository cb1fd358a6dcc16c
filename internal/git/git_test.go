package git_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/git"
	"github.com/conclave/conclave/internal/testutil/gitrepo"
	"github.com/conclave/conclave/run"
)

func listPaths(changes []run.Change) (paths []string) {
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	return paths
}

type fileMap = map[string]string

func cloneRepo(t *testing.T, origin gitrepo.Repo, options ...string) gitrepo.Repo {
	clone := gitrepo.Repo{T: t, Dir: t.TempDir()}
	// Options such as --depth apply only to a URL.
	clone.RunGit(append([]string{"clone", "--quiet", "file://" + filepath.ToSlash(origin.Dir), "."}, options...)...)
	return clone
}

func openDirectory(repo gitrepo.Repo, name string) git.Repo {
	return git.Repo{Dir: filepath.Join(repo.Dir, name), Environ: gitrepo.GetEnviron()}
}

// newBranchedRepo returns a repository on the branch feature, which is two commits ahead of base. main is one ahead.
func newBranchedRepo(t *testing.T) (repo gitrepo.Repo, base string) {
	repo = gitrepo.New(t, t.TempDir())
	base = repo.CommitFiles(fileMap{"a.txt": "a\n"})
	repo.CommitFiles(fileMap{"main.txt": "main\n"})
	repo.RunGit("switch", "--quiet", "--create", "feature", base)
	repo.CommitFiles(fileMap{"b.txt": "b\n"})
	repo.CommitFiles(fileMap{"c.txt": "c\n"})
	return repo, base
}

// runSuggestedCommand runs the git command that err names.
func runSuggestedCommand(t *testing.T, repo gitrepo.Repo, err error) {
	t.Helper()
	require.Error(t, err)
	match := regexp.MustCompile("`git ([^`]+)`").FindStringSubmatch(err.Error())
	require.NotNil(t, match, err.Error())
	repo.RunGit(strings.Fields(match[1])...)
}

func TestFindMergeBase(t *testing.T) {
	origin, base := newBranchedRepo(t)
	requireBase := func(t *testing.T, repo gitrepo.Repo, revision string) {
		actual, err := openDirectory(repo, ".").FindMergeBase(t.Context(), revision)
		require.NoError(t, err)
		assert.Equal(t, base, actual)
	}
	t.Run("local branch", func(t *testing.T) { requireBase(t, origin, "main") })
	t.Run("remote-tracking branch", func(t *testing.T) { requireBase(t, cloneRepo(t, origin), "main") })
	t.Run("remote with another name",
		func(t *testing.T) { requireBase(t, cloneRepo(t, origin, "--origin=upstream"), "main") })
	for name, c := range map[string]struct{ options, revision string }{
		"shallow clone":                     {"--depth=1", "main"},
		"shallow clone, qualified revision": {"--depth=1", "origin/main"},
		"shallow clone of every branch":     {"--depth=1 --no-single-branch", "main"},
		"single-branch clone":               {"--single-branch", "main"},
	} {
		t.Run(name+" is told what to fetch", func(t *testing.T) {
			clone := cloneRepo(t, origin, strings.Fields(c.options)...)
			_, err := openDirectory(clone, ".").FindMergeBase(t.Context(), c.revision)
			assert.True(t, run.IsInvalid(err))
			runSuggestedCommand(t, clone, err)
			requireBase(t, clone, c.revision)
		})
	}
	t.Run("unknown revision", func(t *testing.T) {
		_, err := openDirectory(origin, ".").FindMergeBase(t.Context(), "--all")
		assert.ErrorContains(t, err, `revision "--all" not found`)
	})
	t.Run("suggested command quotes the revision", func(t *testing.T) {
		_, err := openDirectory(cloneRepo(t, origin), ".").FindMergeBase(t.Context(), "a$(b)")
		assert.ErrorContains(t, err, `'+refs/heads/a$(b):refs/remotes/origin/a$(b)'`)
	})
	t.Run("unrelated history", func(t *testing.T) {
		clone := cloneRepo(t, origin)
		clone.RunGit("switch", "--quiet", "--orphan", "other")
		clone.CommitFiles(nil)
		_, err := openDirectory(clone, ".").FindMergeBase(t.Context(), "main")
		assert.ErrorContains(t, err, "no common ancestor")
	})
}

func TestListCommitsSince(t *testing.T) {
	origin, base := newBranchedRepo(t)
	t.Run("lists the oldest commit first", func(t *testing.T) {
		commits, err := openDirectory(origin, ".").ListCommitsSince(t.Context(), base)
		require.NoError(t, err)
		require.Len(t, commits, 2)
		assert.Equal(t, []string{"b.txt"}, listPaths(commits[0].Changes))
		assert.Equal(t, origin.RunGit("rev-parse", "HEAD"), commits[1].ID)
	})
	t.Run("truncated history is an error", func(t *testing.T) {
		origin.RunGit("switch", "--quiet", "--create", "merge", "main")
		origin.RunGit("merge", "--quiet", "--no-edit", "feature")
		clone := cloneRepo(t, origin, "--depth=2")
		_, err := openDirectory(clone, ".").ListCommitsSince(t.Context(), "HEAD^1")
		runSuggestedCommand(t, clone, err)
		commits, err := openDirectory(clone, ".").ListCommitsSince(t.Context(), "HEAD^1")
		require.NoError(t, err)
		assert.Len(t, commits, 3)
	})
}

func TestListStagedChanges(t *testing.T) {
	repo := gitrepo.New(t, t.TempDir())
	repo.CommitFiles(fileMap{"app/old.txt": "renamed\n", "app/deleted.txt": "deleted\n"})
	repo.RunGit("mv", "app/old.txt", "app/new name.txt")
	repo.RunGit("rm", "--quiet", "app/deleted.txt")
	repo.WriteFiles(fileMap{"app/added.txt": "staged\n", "outside.txt": "outside\n"})
	require.NoError(t, os.Symlink("added.txt", filepath.Join(repo.Dir, "app/link")))
	repo.RunGit("add", "--all")
	repo.WriteFiles(fileMap{"app/added.txt": "not staged\n"})

	staged, skipped, err := openDirectory(repo, "app").ListStagedChanges(t.Context())
	require.NoError(t, err)
	require.Equal(t, []string{"added.txt", "new name.txt"}, listPaths(staged.Changes))
	assert.Equal(t, []string{"app/link", "outside.txt"}, skipped)
	assert.Equal(t, staged.Changes[1].Blob, staged.Changes[1].Before, "a rename keeps its earlier blob")

	blobs := openDirectory(repo, ".").NewBlobReader(t.Context(), staged.GitDir)
	defer blobs.Close()
	for _, expected := range []string{"sta", "staged\n"} {
		content, err := blobs.Read(staged.Changes[0].Blob, len(expected))
		require.NoError(t, err)
		assert.Equal(t, expected, string(content))
	}
	_, err = blobs.Read(strings.Repeat("1", 40), 10)
	assert.ErrorContains(t, err, "not found")
	_, err = blobs.Read("HEAD:outside.txt", 10)
	assert.ErrorContains(t, err, "invalid blob ID")
}

func TestListStagedChangesDuringMerge(t *testing.T) {
	repo, _ := newBranchedRepo(t)
	repo.RunGit("merge", "--quiet", "--no-commit", "main")
	repo.WriteFiles(fileMap{"a.txt": "edited\n"})
	repo.RunGit("add", "a.txt")
	staged, _, err := openDirectory(repo, ".").ListStagedChanges(t.Context())
	require.NoError(t, err)
	require.Equal(t, []string{"a.txt"}, listPaths(staged.Changes))
	assert.Len(t, staged.Changes[0].MergeParents, 1)
}

func TestListChangesSince(t *testing.T) {
	repo, base := newBranchedRepo(t)
	repo.WriteFiles(fileMap{"a.txt": "edited\n", ".gitignore": "*.log\n", "ignored.log": ""})
	changes, err := openDirectory(repo, ".").ListChangesSince(t.Context(), base)
	require.NoError(t, err)
	assert.Equal(t, []string{"a.txt", "b.txt", "c.txt", ".gitignore"}, listPaths(changes))
	assert.Empty(t, changes[0].Blob, "an edited file is read from the working copy")
}

func TestReadFileAt(t *testing.T) {
	repo := gitrepo.New(t, t.TempDir())
	require.NoError(t, os.Symlink("app/config", filepath.Join(repo.Dir, "link")))
	require.NoError(t, os.Symlink("../outside", filepath.Join(repo.Dir, "external")))
	commit := repo.CommitFiles(fileMap{"app/config": "committed\n\n", "app/empty": ""})
	repo.CommitFiles(fileMap{"app/config": "later\n", "app/new": ""})
	app := openDirectory(repo, "app")
	for path, expected := range map[string]string{"config": "committed\n\n", "../link": "committed\n\n", "empty": ""} {
		content, found, err := app.ReadFileAt(t.Context(), commit, path)
		require.NoError(t, err, path)
		assert.True(t, found, path)
		assert.Equal(t, expected, string(content), path)
	}
	_, found, err := app.ReadFileAt(t.Context(), commit, "new")
	require.NoError(t, err)
	assert.False(t, found)
	for _, path := range []string{"app", "external"} {
		_, _, err = openDirectory(repo, ".").ReadFileAt(t.Context(), commit, path)
		assert.ErrorContains(t, err, "not a regular file", path)
	}
	_, _, err = app.ReadFileAt(t.Context(), strings.Repeat("1", 40), "config")
	assert.ErrorContains(t, err, "not found in the repository")
}

func TestGetFilters(t *testing.T) {
	repo := gitrepo.New(t, t.TempDir())
	commit := repo.CommitFiles(fileMap{".gitattributes": "*.enc filter=crypt\n", "app/a.js": ""})
	repo.CommitFiles(fileMap{".gitattributes": "*.js filter=other\n"})
	index, app, paths := repo.ReadFile(".git/index"), openDirectory(repo, "app"), []string{"a.enc", "a.js"}

	filters, err := app.GetFilters(t.Context(), paths)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"a.js": "other"}, filters)
	filters, err = app.GetFiltersAt(t.Context(), commit, paths)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"a.enc": "crypt"}, filters)
	assert.Equal(t, index, repo.ReadFile(".git/index"))
}

func TestListSparseFiles(t *testing.T) {
	repo := gitrepo.New(t, t.TempDir())
	repo.CommitFiles(fileMap{"kept/a.txt": "", "omitted/b.txt": ""})
	repo.RunGit("sparse-checkout", "set", "kept")
	paths, err := openDirectory(repo, ".").ListSparseFiles(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{"omitted/b.txt"}, paths)
}
