package voting

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// ShuffleOptions returns the indexes of options in the order in which model sees them. The order is a hash of
// the arguments, so a replay, a retry and a calibration all show a model the same prompt.
func ShuffleOptions(model, question string, options []string) []int {
	seed := sha256.Sum256(fmt.Appendf(nil, "%q%q", model, question))
	order, sortKeys := make([]int, len(options)), make([]string, len(options))
	for i, option := range options {
		digest := sha256.Sum256(append(seed[:], option...))
		order[i], sortKeys[i] = i, string(digest[:])
	}
	slices.SortStableFunc(order, func(a, b int) int { return strings.Compare(sortKeys[a], sortKeys[b]) })
	return order
}
