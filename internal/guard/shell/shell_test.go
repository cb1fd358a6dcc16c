package shell

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestResolvePath(t *testing.T) {
	for _, test := range []struct{ name, dir, path, expected string }{
		{"relative", "/project", "a/../b/", "/project/b"},
		{"absolute", "/project", "/srv//a", "/srv/a"},
		{"drive letter", "/project", `C:\data\..\a`, "C:/a"},
		{"unknown directory", Unknown, "a", Unknown + "/a"},
		{"parent of an unknown element", "/project", "a/" + Unknown + "/../b", Unknown + "/b"},
	} {
		t.Run(test.name, func(t *testing.T) { assert.Equal(t, test.expected, ResolvePath(test.dir, test.path)) })
	}
}

func TestGetProgramName(t *testing.T) {
	for executable, expected := range map[string]string{
		"/usr/bin/git": "git", `C:\Tools\Git.EXE`: "git", "npm.cmd": "npm", "prisma@latest": "prisma", "": "",
	} {
		assert.Equal(t, expected, GetProgramName(executable), executable)
	}
}

func TestContainsWord(t *testing.T) {
	for word, expected := range map[string]bool{
		"rmdir": true, "rm": true, "-f": true, "dir": false, "r": false, "f": false, "": false, "rmdir rm": false,
	} {
		assert.Equal(t, expected, ContainsWord("rmdir rm -f", word), "%q", word)
	}
}

func TestCommandArguments(t *testing.T) {
	command := &Command{Args: []string{"-rf", "-C", "dir", "--Output=a", "-ob", "first", "-", "--", "-x"}}

	t.Run("ListOperands", func(t *testing.T) {
		assert.Equal(t, []string{"first", "-", "-x"}, command.ListOperands("-C"))
	})
	t.Run("HasFlag", func(t *testing.T) {
		for flag, expected := range map[string]bool{"-f": true, "-R": false, "--output": true, "-x": false} {
			assert.Equal(t, expected, command.HasFlag(flag), flag)
		}
	})
	t.Run("ListFlagValues", func(t *testing.T) {
		assert.Equal(t, []string{"dir", "a", "b"}, command.ListFlagValues("-C", "--Output", "-o"))
	})
}

func TestFindSource(t *testing.T) {
	download := &Command{Program: "curl"}
	filter := &Command{Program: "grep", Sources: []*Command{download}}
	download.Sources = []*Command{filter}

	assert.Same(t, download, FindSource([]*Command{filter}, IsDownload))
	assert.Nil(t, FindSource([]*Command{filter}, func(*Command) bool { return false }), "a cycle must terminate")
}
