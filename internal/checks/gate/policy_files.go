package gate

import (
	"context"
	"errors"
	"io/fs"

	"github.com/conclave/conclave/internal/text"
)

// readPolicyFile implements checkenv.Env.ReadPolicyFile. Without `trust --base`, the policy commit replaces only a file
// that the branch's commits change.
func (t *Target) readPolicyFile(ctx context.Context, path string) (string, error) {
	if !t.Env.Checks.IsPolicyTrusted {
		isChanged, err := t.isChangedByCommits(ctx, path)
		if err != nil {
			return "", err
		}
		if !isChanged {
			content, err := t.Env.Read(path)
			if errors.Is(err, fs.ErrNotExist) {
				return "", nil
			}
			return content, err
		}
	}
	return t.readCommittedFile(ctx, t.Env.Checks.PolicyCommit, path)
}

// isChangedByCommits reports whether path has changed since the merge base, other than by an uncommitted edit.
func (t *Target) isChangedByCommits(ctx context.Context, path string) (bool, error) {
	changes, err := t.getChanges()
	if _, isChanged := changes[path]; err != nil || !isChanged || !t.hasBase() {
		return false, err
	}
	baseContent, baseErr := t.readCommittedFile(ctx, t.scope.BaseRef, path)
	headContent, headErr := t.readCommittedFile(ctx, "HEAD", path)
	return baseContent != headContent, errors.Join(baseErr, headErr)
}

func (t *Target) readCommittedFile(ctx context.Context, commit, path string) (string, error) {
	content, _, err := t.repo.ReadFileAt(ctx, commit, path)
	if err != nil {
		return "", err
	}
	return text.Decode(content)
}
