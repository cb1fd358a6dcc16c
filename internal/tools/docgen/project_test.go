package docgen_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer/html"

	"github.com/conclave/conclave/internal/tools/docgen"
	gt "github.com/conclave/conclave/internal/tools/generate/generatetest"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/internal/workspace"
)

func callGenerateFullDocs(t testing.TB, env toolkit.Env, args gt.Args) (docgen.Docs, error) {
	return gt.CallTool[docgen.Docs](t, docgen.Server(), "generate_full_docs", env, args)
}

func TestExportDiscovery(t *testing.T) {
	for file, c := range map[string]struct{ content, expectedNames, expectedText string }{
		"a.go": {`package a

// Store keeps things.
type Store[T any] struct {
	Size   int // in bytes
	hidden T
}

func (s *Store[T]) Get(key string) (T, error) { panic("body") }
func (s *Store[T]) hidden()                   {}

const (
	Red = iota
	hiddenColour
	Blue
)

type hiddenType struct{}

func (hiddenType) Method() {}
`, "Store|Store.Get|Red, Blue", "func (s *Store[T]) Get(key string) (T, error)\n```"},

		"a.tsx": {"const hidden = `\nexport function inTemplate() ${[1].map(n => `{${n}`)}\n`, re = /[{'\"]/\n" + `/*
export function inComment() {}
*/
export * from './b'
/** Picks. */
export function pick<T = string>(a: T): { a: T }
export function pick(a: any) { return 'body' }
export const View = ({ n }: { n: number }) => <p>don't :) {n} body</p>
export type Id =
  | string
  | number
export interface Shape { area(): number }
@sealed({ a: 1 })
export default class Box<T> extends Base<{ a: T }> {
  private hidden = 1
  #hiddenToo() {}
  size = 0
  static async open(
    name: string,
  ): Promise<void> { 'body' }
}
function late() {}
import { other } from "./c"
export { late as early, late as again, other }
`, "re-export|pick|View|Id|Shape|Box|Box.size|Box.open|early|again|other", "static async open(\n  name: string,\n): Promise<void>\n```"},

		"a.cjs": {`function one(a) { return 'body'; }
function hidden() {}
class Two { run() { return 'body'; } }
module.exports = { one, Deux: Two, three(x) { return 'body'; } };
module.exports.four = function (y) { return 'body'; };
`, "one|Deux|Deux.run|three|four", "module.exports.four = function (y)\n```"},

		"a.py": {`"""Shapes."""
LIMIT = 3
hidden = """
def in_string(): pass
"""

@cached
async def area(w: int = 1,
               h=lambda: 2) -> int:
    r"""Multiply.

    More.
    """
    def hidden_inner(): pass
    return "body"

class Box:
    def __init__(self): pass
    def _hidden(self): pass

def _hidden(): pass
`, "LIMIT|area|Box|Box.__init__", "h=lambda: 2) -> int\n```\n\nMultiply.\n\nMore."},

		"b.py": {"__all__ = ['shown']\ndef shown(): pass\ndef hidden(): pass\n", "shown", "def shown()"},
	} {
		for encoding, rawContent := range gt.GetEncodingVariants(c.content) {
			env := gt.NewProject(t, map[string]string{file: rawContent})
			docs, err := callGenerateFullDocs(t, env, nil)
			require.NoError(t, err)
			require.Empty(t, docs.Warnings)
			page := gt.ReadFiles(t, env)["reports/API.md"]
			var names []string
			for _, heading := range regexp.MustCompile(`(?m)^### (.*)`).FindAllStringSubmatch(page, -1) {
				names = append(names, strings.ReplaceAll(heading[1], `\`, ""))
			}
			require.Equal(t, c.expectedNames, strings.Join(names, "|"), "%s, %s", file, encoding)
			require.Contains(t, page, c.expectedText)
			require.NotRegexp(t, "hidden|body", page)
		}
	}
}

func TestPageSanitization(t *testing.T) {
	token := "ghp_" + "x7Kq9mVb2LpR4tWn8YcZ3hJd6FsA1eGu5NoB"
	env := gt.NewProject(t, map[string]string{
		"README.md":    "mine",
		"package.json": `{"name":"<b>shop</b>","description":"Sells things","scripts":{"build":"tsc"}}`,
		"a.ts":         "/** <script>x</script> [go](javascript:x) `Map<K>` ``<script>`\n * # Title\n * ```\n * </pre><script> */\nexport const token = '" + token + "';\n",
		"a.test.ts":    "export const fromTest = 1;",
		"broken.py":    "def (",
	})
	docs, err := callGenerateFullDocs(t, env, nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"reports/README.md", "reports/API.md"}, docs.Files)
	assert.Equal(t, []string{"skipped broken.py: syntax error on line 1"}, docs.Warnings)
	files := gt.ReadFiles(t, env)
	assert.Contains(t, files["reports/README.md"], "Sells things")
	var rendered strings.Builder
	source := []byte(files["reports/API.md"])
	require.NoError(t, html.New(html.WithUnsafe()).Render(&rendered, source, parser.New().Parse(source)))
	assert.NotRegexp(t, "<script|<b>|<a |<h1>Title|fromTest|"+token, rendered.String())
	assert.Contains(t, rendered.String(), "<code>Map&lt;K&gt;</code>")

	_, err = callGenerateFullDocs(t, env, nil)
	require.NoError(t, err, "generated pages are overwritten")
	_, err = callGenerateFullDocs(t, env, gt.Args{"outputDir": "."})
	assert.ErrorIs(t, err, workspace.ErrExists)
	assert.Equal(t, files, gt.ReadFiles(t, env))
}

func BenchmarkFullDocs(b *testing.B) {
	for _, size := range []int{5, 50, 500} {
		files := map[string]string{}
		for i := range size {
			files[fmt.Sprintf("m%d.ts", i)] = generateFunctions(20)
		}
		env := gt.NewProject(b, files)
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				_, err := callGenerateFullDocs(b, env, nil)
				require.NoError(b, err)
			}
		})
	}
}
