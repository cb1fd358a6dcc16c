package text

import "strconv"

// QuotePath quotes a path that has a control character, a quotation mark or a backslash, and returns others unchanged.
func QuotePath(path string) string {
	if quoted := strconv.Quote(path); quoted[1:len(quoted)-1] != path {
		return quoted
	}
	return path
}
