// Package workspace lists, reads and writes the files of a project, and confines paths to it.
package workspace

// Workspace is a view of a project's files: the working copy, optionally overlaid with staged content.
type Workspace struct {
	// Project is the absolute directory against which relative paths are resolved.
	Project string
	// Confined rejects paths that resolve outside Project, including through symlinks.
	Confined bool
	// Environ is the environment for child processes: no provider keys, no git hook variables.
	Environ []string
	// Staged, when set, supplies file contents instead of the working copy. It takes a slash-separated path relative to
	// Project; ok is false for other files.
	Staged func(path string) (content []byte, ok bool, err error)
	// ListStaged, when set with Staged, returns the paths that Staged supplies. ListFiles includes them, because a
	// sparse checkout may not have them on disk.
	ListStaged func() (map[string]bool, error)
}
