// Package ascii classifies and scans the bytes of a string. No byte of a multi-byte character is in any class.
package ascii

import "strings"

// IsDigit reports whether c is in [0-9].
func IsDigit(c byte) bool { return '0' <= c && c <= '9' }

// IsHexDigit reports whether c is in [0-9A-Fa-f].
func IsHexDigit(c byte) bool { return IsDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }

// IsUpper reports whether c is in [A-Z].
func IsUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

// IsLower reports whether c is in [a-z].
func IsLower(c byte) bool { return 'a' <= c && c <= 'z' }

// IsLetter reports whether c is in [A-Za-z].
func IsLetter(c byte) bool { return IsLower(c | 0x20) }

// IsAlnum reports whether c is in [0-9A-Za-z].
func IsAlnum(c byte) bool { return IsLetter(c) || IsDigit(c) }

// IsWord reports whether c is in [0-9A-Za-z_].
func IsWord(c byte) bool { return IsAlnum(c) || c == '_' }

// IsName reports whether c is in [0-9A-Za-z_.-], the bytes of a config key or a field name.
func IsName(c byte) bool { return IsWord(c) || c == '.' || c == '-' }

// IsOneOf reports whether set contains c.
func IsOneOf(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }

// GetByte returns s[offset], or 0 if offset is out of range.
func GetByte(s string, offset int) byte {
	if offset < 0 || offset >= len(s) {
		return 0
	}
	return s[offset]
}

// CountPrefix returns the length of the longest prefix of s whose bytes satisfy isMember.
func CountPrefix(s string, isMember func(byte) bool) int { return SkipWhile(s, 0, isMember) }

// SkipWhile returns the end of the run of bytes that starts at offset and satisfies isMember.
func SkipWhile(s string, offset int, isMember func(byte) bool) int {
	for offset < len(s) && isMember(s[offset]) {
		offset++
	}
	return offset
}

// SkipBackWhile returns the start of the run of bytes that ends at offset and satisfies isMember.
func SkipBackWhile(s string, offset int, isMember func(byte) bool) int {
	for offset > 0 && isMember(s[offset-1]) {
		offset--
	}
	return offset
}
