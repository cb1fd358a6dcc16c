package refactor

import (
	"fmt"
	"hash/maphash"

	"github.com/conclave/conclave/internal/syntax"
)

// Minimum size of a reported duplicate, in syntax nodes and in lines.
const (
	minDuplicateNodes = 25
	minDuplicateLines = 4
)

// digest identifies a subtree, independent of formatting and comments.
type digest struct {
	hash      uint64
	nodeCount int
}

type duplicateFinder struct {
	seed    maphash.Seed
	digests map[*syntax.Node]digest
	// firstOccurrences maps the hash of a statement prefix to the rest of the block at its first occurrence.
	firstOccurrences map[uint64][]*syntax.Node
	suggestions      []Suggestion
}

// findDuplicates finds statement sequences that repeat an earlier sequence.
func findDuplicates(tree *syntax.Node) []Suggestion {
	f := duplicateFinder{maphash.MakeSeed(), map[*syntax.Node]digest{}, map[uint64][]*syntax.Node{}, []Suggestion{}}
	f.computeDigest(tree)
	f.visit(tree)
	return f.suggestions
}

func (f *duplicateFinder) computeDigest(n *syntax.Node) digest {
	d := digest{maphash.String(f.seed, n.Text) + uint64(n.Kind), 1}
	for _, child := range n.Children {
		d = f.combineDigests(d, f.computeDigest(child))
	}
	f.digests[n] = d
	return d
}

func (f *duplicateFinder) combineDigests(a, b digest) digest {
	return digest{maphash.Comparable(f.seed, [2]uint64{a.hash, b.hash}), a.nodeCount + b.nodeCount}
}

func (f *duplicateFinder) visit(n *syntax.Node) {
	for rest := n.Children; len(rest) > 0; {
		duplicateCount := 0
		if n.Is(syntax.Block) {
			duplicateCount = f.matchDuplicate(rest)
		}
		if duplicateCount == 0 {
			f.visit(rest[0])
		}
		rest = rest[max(1, duplicateCount):]
	}
}

// matchDuplicate records a duplicate at the start of statements and returns its statement count, or 0 if there is none.
func (f *duplicateFinder) matchDuplicate(statements []*syntax.Node) int {
	var prefixDigest digest
	prefixLength := 0
	for ; prefixLength < len(statements) && prefixDigest.nodeCount < minDuplicateNodes; prefixLength++ {
		prefixDigest = f.combineDigests(prefixDigest, f.digests[statements[prefixLength]])
	}
	if prefixDigest.nodeCount < minDuplicateNodes {
		return 0
	}
	original, seen := f.firstOccurrences[prefixDigest.hash]
	if !seen {
		f.firstOccurrences[prefixDigest.hash] = statements
		return 0
	}
	length := 0
	for length < min(len(original), len(statements)) && original[length].EndLine < statements[0].Line &&
		f.digests[original[length]] == f.digests[statements[length]] {
		length++
	}
	if length < prefixLength {
		return 0
	}
	first := Span{original[0].Line, original[length-1].EndLine}
	duplicate := Span{statements[0].Line, statements[length-1].EndLine}
	if lines := duplicate.EndLine - duplicate.StartLine + 1; lines >= minDuplicateLines {
		f.suggestions = append(f.suggestions, Suggestion{
			Kind: "duplication", Span: duplicate, Measured: lines, Original: &first, Extract: &first,
			Message: fmt.Sprintf("lines %d-%d repeat lines %d-%d: keep one copy, in a function that both places call",
				duplicate.StartLine, duplicate.EndLine, first.StartLine, first.EndLine),
		})
	}
	return length
}
