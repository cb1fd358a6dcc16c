package attachments

import "context"

// WalkDirectory returns the absolute paths of the files and links below root, which is in no git repository.
// It applies .gitignore files, and follows no link.
func WalkDirectory(ctx context.Context, root string) ([]string, error) {
	l := lister{root: root, pattern: "**", maxCount: maxVisitedEntries}
	err := l.walkDirectory(ctx, nil, nil)
	return l.matches, err
}
