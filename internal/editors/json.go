package editors

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/conclave/conclave/run"
)

// jsonFormat is JSON with comments and trailing commas.
type jsonFormat struct{}

// parseJSON also returns the text that it parsed, which has an empty object
// added when src holds only space and comments.
func parseJSON(src string) (hujson.Value, string, error) {
	// hujson requires a line break after a comment on the last line.
	root, err := hujson.Parse([]byte(src + "\n"))
	if err == nil {
		return root, src, nil
	}
	filled := ensureTrailingNewline(src) + "{}" + detectNewline(src)
	if root, err := hujson.Parse([]byte(filled)); err == nil {
		return root, filled, nil
	}
	return root, src, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
}

func (jsonFormat) decode(src string) (doc map[string]any, err error) {
	root, src, err := parseJSON(src)
	if err != nil {
		return nil, err
	}
	if root.Value.Kind() != '{' {
		return nil, newTypeError(src, root.StartOffset, nil, "an object")
	}
	root.Standardize()
	decoder := json.NewDecoder(bytes.NewReader(root.Pack()))
	decoder.UseNumber()
	err = decoder.Decode(&doc)
	return doc, err
}

func (jsonFormat) apply(src string, e edit) (string, error) {
	node, src, err := parseJSON(src)
	if err != nil {
		return "", err
	}
	style := detectJSONStyle(src, node)
	rest := e.path
	for ; len(rest) > 0 && node.Value.Kind() != 'n'; rest = rest[1:] {
		if _, isRemoval := e.value.(removal); isRemoval && len(rest) == 1 {
			return removeChild(src, node, rest[0]), nil
		}
		index, isIndex := parseIndex(rest[0])
		if list, ok := node.Value.(*hujson.Array); ok && isIndex {
			node = list.Elements[index]
			continue
		}
		parent, ok := node.Value.(*hujson.Object)
		if !ok {
			return "", newTypeError(src, node.StartOffset, e.path[:len(e.path)-len(rest)], "an object")
		}
		child, found := findMember(parent, rest[0])
		if !found {
			return style.addChild(src, node, field{rest[0], nestValue(rest[1:], e.value)}), nil
		}
		node = child
	}
	if items, ok := e.value.([]string); ok && node.Value.Kind() != 'n' {
		list, ok := node.Value.(*hujson.Array)
		if !ok {
			return "", newTypeError(src, node.StartOffset, e.path, "a list")
		}
		return prependItems(src, node.StartOffset, len(list.Elements) == 0, items), nil
	}
	if item, ok := e.value.(appendedItem); ok && node.Value.Kind() != 'n' {
		if node.Value.Kind() != '[' {
			return "", newTypeError(src, node.StartOffset, e.path, "a list")
		}
		return style.addChild(src, node, item.value), nil
	}
	if _, ok := e.value.(object); ok && node.Value.Kind() != 'n' {
		return "", newTypeError(src, node.StartOffset, e.path, "an object")
	}
	value := style.render(nestValue(rest, e.value), getIndent(src, node.StartOffset))
	return src[:node.StartOffset] + value + src[node.EndOffset:], nil
}

// child is a list's item or an object's member. start is the offset of a member's name.
type child struct {
	key   string
	start int
	value hujson.Value
}

func listChildren(parent hujson.Value) (children []child) {
	switch container := parent.Value.(type) {
	case *hujson.Object:
		for _, m := range container.Members {
			children = append(children, child{m.Name.Value.(hujson.Literal).String(), m.Name.StartOffset, m.Value})
		}
	case *hujson.Array:
		for i, item := range container.Elements {
			children = append(children, child{formatIndex(i), item.StartOffset, item})
		}
	}
	return children
}

// removeChild deletes a child, one comma and the white space before the child. Comments around it are kept.
func removeChild(src string, parent hujson.Value, key string) string {
	children := listChildren(parent)
	index := slices.IndexFunc(children, func(c child) bool { return c.key == key })
	removed := children[index]
	before, after := strings.TrimRight(src[:removed.start], " \t\r\n"), src[removed.value.EndOffset:]
	if lastLine := before[strings.LastIndexByte(before, '\n')+1:]; strings.Contains(lastLine, "//") &&
		!strings.HasPrefix(strings.TrimLeft(after, ", \t\r"), "\n") {
		before = src[:removed.start] // The line break ends a comment.
	}
	if extra := removed.value.AfterExtra; index < len(children)-1 || extra != nil {
		after = after[:len(extra)] + after[len(extra)+1:]
	} else if index > 0 {
		previous := children[index-1].value
		comma := previous.EndOffset + len(previous.AfterExtra)
		before = before[:comma] + before[comma+1:]
	}
	if rest := strings.TrimLeft(after, " \t\r\n"); len(before) == parent.StartOffset+1 && len(children) == 1 &&
		strings.ContainsAny(rest[:1], "]}") {
		after = rest
	}
	return before + after
}

// findMember finds the last member with a name, which is the one that editors use.
func findMember(parent *hujson.Object, name string) (hujson.Value, bool) {
	for _, m := range slices.Backward(parent.Members) {
		if m.Name.Value.(hujson.Literal).String() == name {
			return m.Value, true
		}
	}
	return hujson.Value{}, false
}

func nestValue(path []string, value any) any {
	for _, key := range slices.Backward(path) {
		value = object{{key, value}}
	}
	return value
}

func quoteStrings(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = quoteString(item)
	}
	return strings.Join(quoted, ", ")
}

// quoteString writes a string that is valid in both JSON and TOML.
func quoteString(s string) string {
	quoted, _ := run.EncodeJSON(s) // A string always encodes.
	return string(quoted)
}
