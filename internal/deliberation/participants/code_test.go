package participants

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	sampleDiff = "diff --git a/a.go b/a.go\n--- a/a.go\n+++ b/a.go\n@@ -7,2 +9,2 @@ func f() {\n keep\n-old\n+new\n@@ -20 +22 @@\n-x\n+y\n"
	sampleCode = "package main\n\nfunc main() {\n\tprintln(1)\n}\n"
	sampleText = "We plan to move the shop.\nIt opens in May; the lease ends in June.\nWhat could go wrong?\n"
)

func TestNumberLines(t *testing.T) {
	assert.Equal(t, "1|a\n2|\n3|b", NumberLines("a\n\nb"))
	assert.Equal(
		t,
		"|diff --git a/a.go b/a.go\n|--- a/a.go\n|+++ b/a.go\n|@@ -7,2 +9,2 @@ func f() {\n9| keep\n|-old\n10|+new\n|@@ -20 +22 @@\n|-x\n22|+y\n",
		NumberLines(sampleDiff),
	)
}

func TestIsSourceCode(t *testing.T) {
	assert.True(t, IsSourceCode("stdin", sampleCode))
	assert.True(t, IsSourceCode("stdin", sampleDiff))
	assert.False(t, IsSourceCode("stdin", sampleText))
	assert.False(t, IsSourceCode("plan.md", sampleCode))
}
