package docgen

import (
	"errors"
	"slices"

	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/generate"
)

// verifyOnlyCommentsChanged reparses the patched file and compares its syntax tree with the original's. It
// also compares the tokens, because the trees omit some of them.
func verifyOnlyCommentsChanged(before *generate.Source, rawContent string) error {
	content, err := text.Decode([]byte(rawContent))
	if err != nil {
		return err
	}
	after, err := generate.ParseSource(before.Path, content)
	if err != nil {
		return err
	}
	adapter := adapters[before.Language]
	if !isSameCode(before.Tree, after.Tree, adapter.hasDocstrings) ||
		adapter.scanTokens != nil && !slices.Equal(adapter.scanTokens(before.Text), adapter.scanTokens(after.Text)) {
		return errors.New("comment insertion changed the code: the syntax tree or tokens differ")
	}
	return nil
}

func isSameCode(a, b *syntax.Node, docstrings bool) bool {
	if a.Kind != b.Kind || a.Text != b.Text {
		return false
	}
	getChildren := func(n *syntax.Node) []*syntax.Node {
		if docstrings && n.Is(syntax.Block) && n.Child(0).Is(syntax.String) {
			return n.Children[1:]
		}
		return n.Children
	}
	return slices.EqualFunc(getChildren(a), getChildren(b), func(a, b *syntax.Node) bool {
		return isSameCode(a, b, docstrings)
	})
}
