package normalize

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/conclave/conclave/internal/testutil/property"
)

func TestDecodeMapsValueToSource(t *testing.T) {
	encoded := base64.StdEncoding.EncodeToString([]byte("the value is here"))
	for name, test := range map[string]struct{ before, source, after, decoded string }{
		"terminal escape":   {"\x1b[1m", "va\x1b[31mlue", "\x1b[0m", "value"},
		"spelled escape":    {`\\u001b[1m`, `va\033[0mlue`, "", "value"},
		"inline tag":        {"<p>", "va<b>lue", "</b></p>", "value"},
		"entities":          {"a ", "&#118;alu&#x65;", " b", "value"},
		"nested percent":    {"a ", "%2576alue", " b", "value"},
		"percent UTF-8":     {"", "M%C3%B3vil", "", "Móvil"},
		"quoted-printable":  {"El ", "M=C3=B3v=\r\nil", "", "Móvil"},
		"surrogate pair":    {`"`, `\ud83d\ude00`, `"`, "😀"},
		"notebook lines":    {`["`, `a\n", "b`, `"]`, "a\nb"},
		"base64":            {"data: ", encoded, "\n", "value"},
		"base64 in JSON":    {`"a\n`, encoded, `\n"`, "value"},
		"form-encoded text": {"?q=", "4111+1111+1111", "&a", "4111 1111 1111"},
	} {
		t.Run(name, func(t *testing.T) {
			source := test.before + test.source + test.after
			layers := Decode(source, AllDecoders)
			index := slices.IndexFunc(layers, func(layer *Layer) bool {
				return strings.Contains(layer.Text, test.decoded)
			})
			require.Positive(t, index)
			offset := strings.Index(layers[index].Text, test.decoded)
			start, end := layers[index].MapToSource(offset, offset+len(test.decoded))
			assert.Equal(t, test.source, source[start:end])
		})
	}
}

func TestDecodeIgnoresSourceCode(t *testing.T) {
	for _, source := range []string{
		"phone=2025550132", "TOKEN=\nHOST=\n", "x =\n    5", "Title\n=====\ntext", "a &region; b", `printf("%s\n")`,
		"List<String> a; // </b>", "someLongIdentifierName",
	} {
		assert.Len(t, Decode(source, GetFileOptions("src/a.java")), 1, source)
	}
}

func TestLayerRangesAreInsideSource(t *testing.T) {
	fragment := rapid.SampledFrom([]string{
		"\x1b[1m",
		"\x1b]8;;",
		`\`,
		`\n`,
		`\u00`,
		"41",
		"%",
		"=",
		"\n",
		"\r\n",
		"&#",
		";",
		"<td>",
		"</td>",
		"<tr>",
		"<a>",
		"</a>",
		"<table>",
		"**",
		"é",
		"\u0301",
		"\u200b",
		"\xff",
		"VALUES (",
		")",
		",",
		`"`,
		"'",
		":",
		"[",
		"]",
		"- ",
		" ",
		"key",
		"\t",
		"+",
		strings.Repeat("YWJj", 19),
	})
	property.Check(t, func(t *rapid.T) {
		source := strings.Join(rapid.SliceOfN(fragment, 0, 30).Draw(t, "fragments"), "")
		for _, layer := range Decode(source, AllDecoders) {
			fields := layer.FindFields(func(string) bool { return true })
			for _, derived := range []*Layer{layer, layer.ExtractEncodedLines().FoldToASCII(), layer.LabelFields(fields, `"`)} {
				for offset := range len(derived.Text) {
					start, end := derived.MapToSource(offset, offset+1)
					require.True(t, 0 <= start && start <= end && end <= len(source), "%d:%d in %q", start, end, source)
				}
			}
		}
	})
}

// BenchmarkDecode shows that throughput does not fall as repetitive input grows.
func BenchmarkDecode(b *testing.B) {
	for _, unit := range []string{
		"a", "<", "<a>x</a>", "=\n", "&", `\`, `\n",`, "\x1b[", "**", `",`, "a,b\n", "VALUES (", "a: [", "'", " ", "a=[(",
		"a,b\n\"", strings.Repeat("YWJj", 19) + "\n", strings.Repeat("0f", 32) + "%41",
	} {
		for _, size := range []int{64 << 10, 1 << 20} {
			source := strings.Repeat(unit, size/len(unit)) + "</a>"
			b.Run(fmt.Sprintf("%.8q/%dKiB", unit, size>>10), func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					for _, layer := range Decode(source, AllDecoders) {
						layer.FindFields(func(string) bool { return true })
					}
				}
			})
		}
	}
}
