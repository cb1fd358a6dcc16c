package ascii_test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/internal/ascii"
)

func TestByteClasses(t *testing.T) {
	for class, isMember := range map[string]func(byte) bool{
		"[0-9]":          ascii.IsDigit,
		"[0-9A-Fa-f]":    ascii.IsHexDigit,
		"[A-Z]":          ascii.IsUpper,
		"[a-z]":          ascii.IsLower,
		"[A-Za-z]":       ascii.IsLetter,
		"[0-9A-Za-z]":    ascii.IsAlnum,
		"[0-9A-Za-z_]":   ascii.IsWord,
		"[0-9A-Za-z_.-]": ascii.IsName,
	} {
		t.Run(class, func(t *testing.T) {
			pattern := regexp.MustCompile(class)
			for c := range 256 {
				assert.Equal(t, pattern.Match([]byte{byte(c)}), isMember(byte(c)), "byte %#x", c)
			}
		})
	}
}

func TestScanBounds(t *testing.T) {
	const input = "12ab34"
	t.Run("scan stops at a byte outside the class", func(t *testing.T) {
		assert.Equal(t, 2, ascii.CountPrefix(input, ascii.IsDigit))
		assert.Equal(t, 4, ascii.SkipWhile(input, 2, ascii.IsLetter))
		assert.Equal(t, 2, ascii.SkipBackWhile(input, 4, ascii.IsLetter))
	})
	t.Run("scan stops at either end", func(t *testing.T) {
		assert.Equal(t, len(input), ascii.SkipWhile(input, 4, ascii.IsDigit))
		assert.Zero(t, ascii.SkipBackWhile(input, 2, ascii.IsDigit))
	})
	t.Run("offset out of range reads 0", func(t *testing.T) {
		assert.Zero(t, ascii.GetByte(input, -1))
		assert.Zero(t, ascii.GetByte(input, len(input)))
	})
}
