package git

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

// GetBlobSizes maps each of ids to its size in bytes. It omits the blobs that the repository lacks.
func (r Repo) GetBlobSizes(ctx context.Context, ids []string) (map[string]int64, error) {
	command := r.newCommand(ctx, "cat-file", "--batch-check", "--buffer")
	command.Stdin = strings.NewReader(strings.Join(ids, "\n"))
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("git cat-file (a partial clone must have fetched the files): %w", err)
	}
	sizes := make(map[string]int64, len(ids))
	for line := range strings.SplitSeq(string(output), "\n") {
		id, size, _ := strings.Cut(line, " blob ")
		if byteCount, err := strconv.ParseInt(size, 10, 64); err == nil {
			sizes[id] = byteCount
		}
	}
	return sizes, nil
}
