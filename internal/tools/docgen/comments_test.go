package docgen_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/tools/docgen"
	gt "github.com/conclave/conclave/internal/tools/generate/generatetest"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/internal/tools/tooltest"
	"github.com/conclave/conclave/internal/workspace"
)

func callGenerateJSDoc(t testing.TB, env toolkit.Env, file string, replies ...any) (docgen.Comments, error) {
	if replies != nil {
		env.Model = gt.NewModel(replies...)
	}
	return gt.CallTool[docgen.Comments](t, docgen.Server(), "generate_jsdoc", env, gt.Args{"filePath": file})
}

// buildCommentReply returns a model reply with the same comment text for lines 1 to last.
func buildCommentReply(text string, last int) gt.Args {
	var comments []gt.Args
	for line := 1; line <= last; line++ {
		comments = append(comments, gt.Args{"line": line, "text": text})
	}
	return gt.Args{"comments": comments}
}

func generateFunctions(count int) string {
	var file strings.Builder
	for i := range count {
		fmt.Fprintf(&file, "export function f%d(n: number) {\n  return n + %d;\n}\n", i, i)
	}
	return file.String()
}

// annotatedFiles holds the expected content of each file. Lines prefixed with + are the inserted comments.
var annotatedFiles = map[string]string{
	"a.go": `package a

+// Does it.
+//
+// Well.
//go:noinline
func Do() {}

// Kept has a comment.
func Kept() {}

func private() {}
`,
	"a.ts": `+/**
+ * Does it.
+ *
+ * Well.
+ */
// @ts-expect-error
export class Job {
+  /**
+   * Does it.
+   *
+   * Well.
+   */
  @logged()
  run(): void {}
  /** Has a comment. */
  kept(): void {}
}
`,
	"a.py": `def do(a,
       b):  # note
+	"""Does it.
+
+	Well.
+	"""
	# first
	return a


def kept():
    'Has a comment.'


def one_line(): pass
`,
}

func splitAnnotated(marked string) (before, after string) {
	for line := range strings.Lines(marked) {
		after += strings.TrimPrefix(line, "+")
		if line[0] != '+' {
			before += line
		}
	}
	return before, after
}

func TestCommentsApplyWithGit(t *testing.T) {
	for file, marked := range annotatedFiles {
		before, after := splitAnnotated(marked)
		for encoding, rawContent := range gt.GetEncodingVariants(before) {
			env := gt.NewProject(t, map[string]string{file: rawContent})
			result, err := callGenerateJSDoc(t, env, file, buildCommentReply("Does it.\n\nWell.", 20))
			require.NoError(t, err, file)
			assert.Contains(t, result.Checks, "only comments changed")
			assert.Equal(t, rawContent, gt.ReadFiles(t, env)[file])
			assert.Equal(t, gt.GetEncodingVariants(after)[encoding], gt.ApplyWithGit(t, env, result.Diff, file))

			result, err = callGenerateJSDoc(t, env, file)
			require.NoError(t, err, "a fully documented file requires no model")
			assert.Empty(t, result.Diff)
		}
	}
}

func TestCommentEscaping(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	fragments := []string{"*/", "*", "/", `"""`, `"`, `'''`, `\`, "\n", "\r", "\u2028", "\x00", "\ufeff", "run()",
		"//go:generate x", "`", " "}
	for file, marked := range annotatedFiles {
		before, _ := splitAnnotated(marked)
		env := gt.NewProject(t, map[string]string{file: before})
		for range 150 {
			text := []string{"x"}
			for range 6 {
				text = append(text, fragments[random.IntN(len(fragments))])
			}
			random.Shuffle(len(text), func(i, j int) { text[i], text[j] = text[j], text[i] })
			result, err := callGenerateJSDoc(t, env, file, buildCommentReply(strings.Join(text, ""), 20))
			require.NoError(t, err, "%q", text)
			require.NotContains(t, result.Content, "\n//go:generate")
		}
	}
}

func TestInvalidComments(t *testing.T) {
	env := gt.NewProject(t, map[string]string{"a.ts": generateFunctions(1),
		"wide.ts": "\xff\xfel\x00e\x00t\x00 \x00a\x00", "A.java": "class A {}"})
	for expected, reply := range map[string]any{
		"has no text":         buildCommentReply(" ", 1),
		"no parameter amount": buildCommentReply("Adds.\n@param amount how much", 1),
		"as a directive":      buildCommentReply("@ts-nocheck", 1),
		"JSON schema":         "/** Adds. */",
	} {
		_, err := callGenerateJSDoc(t, env, "a.ts", reply)
		assert.ErrorContains(t, err, expected)
		result, err := callGenerateJSDoc(t, env, "a.ts", reply, buildCommentReply("@param n a number", 1))
		require.NoError(t, err)
		assert.Equal(t, 2, result.Attempts)
	}
	for file, expected := range map[string]string{"a.ts": "API_KEY", "wide.ts": "not UTF-8", "A.java": "is not Go",
		"../a.ts": "outside the project"} {
		_, err := callGenerateJSDoc(t, env, file)
		assert.ErrorContains(t, err, expected)
	}
}

func TestRequestBatching(t *testing.T) {
	result, err := callGenerateJSDoc(t, gt.NewProject(t, map[string]string{"a.ts": generateFunctions(70)}), "a.ts",
		buildCommentReply("Adds.", 210))
	require.NoError(t, err)
	assert.Equal(t, 3, result.Attempts)
	assert.Equal(t, 70, strings.Count(result.Content, "/** Adds. */"))
}

func TestInvalidOutputPathSkipsModelCall(t *testing.T) {
	env, model := gt.NewProject(t, map[string]string{"a.ts": generateFunctions(1)}),
		gt.NewModel(buildCommentReply("Adds.", 1))
	env.Model = model
	for path, expected := range map[string]error{"a.ts": workspace.ErrExists,
		"../a.patch": workspace.ErrOutsideProject} {
		_, err := gt.CallTool[docgen.Comments](t, docgen.Server(), "generate_jsdoc", env,
			gt.Args{"filePath": "a.ts", "outputPath": path})
		assert.ErrorIs(t, err, expected)
	}
	assert.Empty(t, model.Prompts)
}

func TestSecretInDiffContext(t *testing.T) {
	token := "ghp_" + "x7Kq9mVb2LpR4tWn8YcZ3hJd6FsA1eGu5NoB"
	env := gt.NewProject(t, map[string]string{"near.ts": "export function f() {\n  return '" + token + "';\n}\n",
		"on.ts": "export const t = '" + token + "';\n"})
	near, err := callGenerateJSDoc(t, env, "near.ts", buildCommentReply("Gives it.", 1))
	require.NoError(t, err)
	assert.NotContains(t, near.Diff, token)
	assert.Equal(t, near.Content, gt.ApplyWithGit(t, env, near.Diff, "near.ts"))
	assert.Contains(t, near.Warnings[0], "apply the diff")

	on, err := callGenerateJSDoc(t, env, "on.ts", buildCommentReply("Is it.", 1))
	require.NoError(t, err)
	assert.Contains(t, on.Warnings[0], "set outputPath")
}

func BenchmarkComments(b *testing.B) {
	for _, size := range []int{5, 50, 500} {
		env, reply := gt.NewProject(b, map[string]string{"a.ts": generateFunctions(size)}),
			buildCommentReply("Adds.", 3*size)
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				_, err := callGenerateJSDoc(b, env, "a.ts", reply)
				require.NoError(b, err)
			}
		})
	}
}

func TestNoBreakSpaceInDeclaration(t *testing.T) {
	env := tooltest.CreateProject(t,
		map[string]string{"a.ts": "export\u00a0function add() {}\n\u00a0export const\u00a0one = 1\n"})
	result, err := callGenerateJSDoc(t, env, "a.ts", buildCommentReply("Does it.", 2))
	require.NoError(t, err)
	assert.Equal(t, []string{"add", "one"}, result.Documented)
}
