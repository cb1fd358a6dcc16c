package editors

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// format reads a config file, and edits its text in place.
type format interface {
	decode(src string) (map[string]any, error)
	apply(src string, e edit) (string, error)
}

// edit sets a string, a []string or an object at a key path. If a list exists there, the new items are prepended.
type edit struct {
	path  []string
	value any
}

// Values of an edit that only JSON supports.
type (
	// appendedItem is added to the end of a list.
	appendedItem struct{ value any }
	// removal deletes a list's item or an object's member.
	removal struct{}
)

// firstItem, as a path element, selects the first item of a list.
const firstItem = "[0]"

func formatIndex(index int) string { return fmt.Sprintf("[%d]", index) }

func parseIndex(element string) (index int, isIndex bool) {
	_, err := fmt.Sscanf(element, "[%d]", &index)
	return index, err == nil
}

// object is an ordered list of fields.
type object []field

type field struct {
	name  string
	value any
}

// mergeInto returns src with the entry in it.
func (e entry) mergeInto(src string) (string, error) { return applyEdits(e.format, src, e.listEdits) }

// applyEdits returns src with the edits that listEdits derives from its content. The result is parsed again, and
// refused unless it differs from src by exactly those edits.
func applyEdits(f format, src string, listEdits func(doc map[string]any) ([]edit, error)) (string, error) {
	if strings.ContainsRune(src, 0) {
		return "", errors.New("the file is UTF-16 or binary, and editors read their config as UTF-8: save it as UTF-8")
	}
	merged := strings.TrimPrefix(src, "\ufeff")
	bom := src[:len(src)-len(merged)]
	expected, err := f.decode(merged)
	if err != nil {
		return "", err
	}
	edits, err := listEdits(expected)
	if err != nil || len(edits) == 0 {
		return src, err
	}
	for _, edit := range edits {
		if merged, err = f.apply(merged, edit); err != nil {
			return "", err
		}
		applyDecodedEdit(expected, edit.path, edit.value)
	}
	if actual, err := f.decode(merged); err != nil || !reflect.DeepEqual(actual, expected) {
		return "", errors.New("the merged config differs from the expected one: add the entry that --print shows")
	}
	return bom + merged, nil
}

// applyDecodedEdit applies an edit to decoded data, as format.apply does to text.
func applyDecodedEdit(node any, path []string, value any) any {
	items, _ := node.([]any)
	fields, ok := node.(map[string]any)
	if !ok {
		fields = map[string]any{}
	}
	if len(path) > 0 {
		_, isRemoval := value.(removal)
		isRemoval = isRemoval && len(path) == 1
		index, isIndex := parseIndex(path[0])
		switch {
		case isIndex && isRemoval:
			return slices.Delete(items, index, index+1)
		case isIndex:
			items[index] = applyDecodedEdit(items[index], path[1:], value)
			return items
		case isRemoval:
			delete(fields, path[0])
		default:
			fields[path[0]] = applyDecodedEdit(fields[path[0]], path[1:], value)
		}
		return fields
	}
	switch value := value.(type) {
	case appendedItem:
		return append(items, applyDecodedEdit(nil, nil, value.value))
	case object:
		for _, f := range value {
			fields[f.name] = applyDecodedEdit(nil, nil, f.value)
		}
		return fields
	case []string:
		for _, item := range slices.Backward(value) {
			items = slices.Insert(items, 0, any(item))
		}
		return items
	}
	return value
}

func lookupPath(node any, path ...string) any {
	for _, key := range path {
		fields, _ := node.(map[string]any)
		node = fields[key]
	}
	return node
}

// prependItems inserts items into the list whose bracket is at offset open.
func prependItems(src string, open int, empty bool, items []string) string {
	added := quoteStrings(items)
	if !empty {
		added += ", "
	}
	if rest := src[open+1:]; strings.HasPrefix(rest, "\n") || strings.HasPrefix(rest, "\r\n") {
		added = strings.TrimSuffix(added, " ")
	}
	return src[:open+1] + added + src[open+1:]
}

func detectNewline(src string) string {
	if strings.Contains(src, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

func ensureTrailingNewline(src string) string {
	if src == "" || strings.HasSuffix(src, "\n") {
		return src
	}
	return src + detectNewline(src)
}

func newTypeError(src string, offset int, path []string, kind string) error {
	name := "the top level"
	if len(path) > 0 {
		name = strings.Join(path, ".")
	}
	return fmt.Errorf("line %d: %s should be %s", 1+strings.Count(src[:offset], "\n"), name, kind)
}
