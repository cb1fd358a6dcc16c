package guard

import (
	"path"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/guard/rules"
	"github.com/conclave/conclave/internal/guard/shell"
)

// fileAccess is one use of a path, which is absolute unless it starts with shell.Unknown.
type fileAccess struct {
	path string
	kind rules.Access
}

// Programs by what they do with their operands.
const (
	// metadataPrograms neither reveal nor change a file's content.
	metadataPrograms = "ls ll stat test [ file du wc find fd tree realpath readlink dirname basename echo printf cd " +
		"pushd which type export true : mkdir md5sum sha1sum sha256sum shasum source . conclave"
	readerPrograms = "cat tac less more head tail bat nl od xxd hexdump strings base64 base32 cut sort uniq diff cmp " +
		"paste rev column fold pbcopy xclip tar zip 7z gzip zcat view openssl gpg"
	// filterPrograms take a pattern or a script before their files.
	filterPrograms = "grep egrep fgrep rg ag ack sed gsed awk gawk jq yq"
	editorPrograms = "vi vim nvim nano emacs ed code"
	copyPrograms   = "cp scp rsync install ln mv"
	// fileProgramNames lists the programs whose operands are paths or text, and never subcommands.
	fileProgramNames = metadataPrograms + " " + readerPrograms + " " + filterPrograms + " " + editorPrograms + " " +
		copyPrograms + " rm rmdir touch tee chmod"
)

// listFileAccesses returns what command does to the paths in its arguments and redirections.
func listFileAccesses(command *shell.Command) (accesses []fileAccess) {
	dir := command.Dir
	add := func(kind rules.Access, names ...string) {
		for _, name := range names {
			if name != "" && len(name) < maxPathLength {
				accesses = append(accesses, fileAccess{shell.ResolvePath(dir, name), kind})
			}
		}
	}
	add(rules.Read, command.InputFiles...)
	add(rules.Write, command.OutputFiles...)
	add(rules.Overwrite, command.TruncatedFiles...)
	program, operands := command.Program, command.ListOperands("")
	// inputNames holds the names by which find selects the files that xargs or -exec passes.
	var inputNames []string
	if command.HasInputArgs {
		for _, source := range command.Sources {
			inputNames = append(inputNames, source.ListFlagValues("-name", "-iname")...)
		}
	}
	operands = append(operands, inputNames...)
	switch {
	case command.IsWrapper || shell.ContainsWord(metadataPrograms, program):
	case shell.ContainsWord(filterPrograms, program):
		operands = append(listFilterFiles(command), inputNames...)
		isSearch := strings.HasSuffix(program, "grep") || program == "rg"
		if !isSearch && command.HasFlag("-i", "--in-place", "--inplace") {
			add(rules.Write, operands...)
		} else if !isSearch || !command.HasFlag("-q", "-c", "-l") {
			add(rules.Read, operands...)
		}
	case program == "json.tool" && len(operands) == 1:
		add(rules.Read, operands...)
	case program == "openssl":
		add(rules.Read, command.ListFlagValues("-in")...)
		add(rules.Write, command.ListFlagValues("-out")...)
	case shell.ContainsWord(readerPrograms, program):
		add(rules.Read, append(command.ListOperands("--exclude"), inputNames...)...)
	case shell.ContainsWord(editorPrograms, program):
		add(rules.Read, operands...)
		add(rules.Write, operands...)
	case shell.ContainsWord(copyPrograms, program):
		sources, destinations := splitCopyOperands(command)
		if shell.ContainsWord("cp mv", program) && command.HasFlag("-n", "--no-clobber") {
			add(rules.Write, destinations...)
		} else {
			add(rules.Overwrite, destinations...)
		}
		if program == "mv" {
			add(rules.Write, sources...)
		} else {
			add(rules.Read, sources...)
		}
	case shell.ContainsWord("rm unlink rmdir shred rimraf trash", program):
		add(rules.Delete, operands...)
	case program == "truncate" || program == "sponge" || program == "tee" && !command.HasFlag("-a", "--append"):
		add(rules.Overwrite, command.ListOperands("-s --size")...)
	case shell.ContainsWord("tee touch chmod chown chattr patch", program):
		add(rules.Write, operands...)
	case program == "dd":
		for _, operand := range operands {
			if name, isOutput := strings.CutPrefix(operand, "of="); isOutput {
				add(rules.Overwrite, name)
			} else if name, isInput := strings.CutPrefix(operand, "if="); isInput {
				add(rules.Read, name)
			}
		}
	case program == "git":
		dir, operands = getGitDir(command), command.ListOperands("-C -c -m")
		if len(operands) > 0 && shell.ContainsWord("rm mv checkout restore", operands[0]) &&
			!command.HasFlag("--cached") {
			add(rules.Write, operands[1:]...)
		}
	case shell.ContainsWord(httpPrograms, program):
		add(rules.Read, command.ListFlagValues("-T", "--upload-file", "--post-file", "--body-file")...)
		add(rules.Overwrite, command.ListFlagValues("-o", "--output", "--output-document")...)
		if program == "wget" {
			add(rules.Overwrite, command.ListFlagValues("-O")...)
		}
		for _, arg := range command.Args {
			if _, name, found := strings.Cut(arg, "@"); found && !strings.Contains(arg, "://") {
				add(rules.Read, name)
			}
		}
	case shell.ContainsWord("aws gsutil gcloud rclone gh", program) && slices.ContainsFunc(operands, isUploadVerb):
		add(rules.Read, operands...)
	case !command.HasFlag("--check"): // A formatter or a linter writes nothing with --check.
		add(rules.Mention, operands...)
	}
	return accesses
}

func isUploadVerb(operand string) bool {
	return shell.ContainsWord("cp copy sync upload gist", operand)
}

// listFilterFiles returns a filter's operands without its pattern or script, and without the values of its flags.
func listFilterFiles(command *shell.Command) []string {
	valueFlags, scripts := "--exclude --exclude-dir --glob -g -A -B -C -m", []string(nil)
	skippedCount := 0
	switch command.Program {
	case "jq":
		// These flags take a name and a value.
		valueFlags, skippedCount = "--indent --arg --argjson", len(command.ListFlagValues("--arg", "--argjson"))
	case "yq":
		valueFlags = "-o -p -I"
	case "awk", "gawk":
		valueFlags = "-F -v"
	case "rg":
		valueFlags += " -t -T --type"
		fallthrough
	default:
		scripts = command.ListFlagValues("-e", "--regexp", "--expression")
	}
	if len(scripts) == 0 {
		skippedCount++
	}
	operands := slices.DeleteFunc(command.ListOperands(valueFlags), func(operand string) bool {
		return slices.Contains(scripts[:min(len(scripts), 32)], operand)
	})
	return operands[min(skippedCount, len(operands)):]
}

// splitCopyOperands returns the sources of cp or a similar command, and every path that it may write.
func splitCopyOperands(command *shell.Command) (sources, destinations []string) {
	sources = command.ListOperands("-t --target-directory -i -e -o -P -m --exclude --include")
	if shell.ContainsWord("cp mv ln", command.Program) {
		sources = command.ListOperands("-t --target-directory")
	}
	var target string
	if dirs := command.ListFlagValues("--target-directory"); len(dirs) > 0 {
		target = dirs[0]
	} else if index := slices.Index(command.Args, "-t"); index >= 0 && index+1 < len(command.Args) {
		target = command.Args[index+1]
	} else if len(sources) > 1 {
		sources, target = sources[:len(sources)-1], sources[len(sources)-1]
	} else {
		return sources, nil
	}
	if !strings.HasSuffix(target, "/") && !shell.IsDirectory(shell.ResolvePath(command.Dir, target)) {
		return sources, []string{target}
	}
	for _, source := range sources {
		names := []string{source}
		if isGlob(path.Base(source)) {
			// The glob selects files in the source's directory, not in target.
			names = expandGlob(shell.ResolvePath(command.Dir, source))
		}
		for _, name := range names {
			destinations = append(destinations, target+"/"+path.Base(name))
		}
	}
	return sources, destinations
}
