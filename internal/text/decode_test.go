package text_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/text"
)

func TestDecodeLineEndings(t *testing.T) {
	for input, expected := range map[string]string{
		"a\r\nb\r\n":            "a\nb\n",
		"a\rb\rc":               "a\nb\nc",
		"a\rb\n":                "a\nb\n",
		"\xEF\xBB\xBFa\rb":      "a\nb",
		"\xFF\xFEa\x00\r\x00":   "a\n",
		"a\nstray \r here\nb\n": "a\nstray \r here\nb\n",
		"valid \uFFFD":          "valid \uFFFD",
	} {
		decoded, err := text.DecodeStrict([]byte(input))
		require.NoError(t, err)
		assert.Equal(t, expected, decoded, "%q", input)
	}
}

func TestDecodeLegacyEncoding(t *testing.T) {
	const content = "\uFFFD\nM\xF3vil: 612345678"
	for _, prefix := range []string{"", "\xEF\xBB\xBF"} {
		_, err := text.DecodeStrict([]byte(prefix + content))
		assert.Equal(t, &text.EncodingError{Line: 2, Byte: 0xF3}, err)

		decoded, err := text.Decode([]byte(prefix + content))
		require.NoError(t, err)
		assert.Equal(t, content, decoded, "scanners get the original bytes")
	}
}

func TestFoldForSearch(t *testing.T) {
	for input, expected := range map[string]string{
		"KAPATALIM": "kapatalim", "kapatalım": "kapatalim", "İstanbul": "istanbul", "Straße": "strasse",
		"MÓVIL": "movil", "οδός": "οδοσ", "C++ run-1": "c++ run-1",
	} {
		assert.Equal(t, expected, text.FoldForSearch(input))
	}
}
