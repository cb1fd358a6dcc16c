package shell

import (
	"slices"
	"strings"
)

// getPOSIXEquivalent returns the POSIX program that does the job of a cmdlet, an alias or a cmd.exe built-in, or "".
func getPOSIXEquivalent(program string) string {
	for _, row := range [][2]string{
		{"rm", "remove-item ri rm rmdir rd del erase"},
		{"cat", "get-content gc cat type import-csv"},
		{"grep", "select-string sls findstr"},
		{"tee", "set-content add-content ac out-file tee-object new-item ni"},
		{"truncate", "clear-content clc"},
		{"cp", "copy-item cpi copy cp xcopy"},
		{"mv", "move-item mi move mv rename-item rni ren"},
		{"cd", "set-location sl cd chdir"},
		{"pushd", "push-location"},
		{"popd", "pop-location"},
		{"pwd", "get-location"},
		{"ls", "get-childitem gci dir ls get-item gi test-path"},
		{"echo", "write-output write-host write"},
		{"curl", "invoke-webrequest iwr invoke-restmethod irm"},
	} {
		if ContainsWord(row[1], program) {
			return row[0]
		}
	}
	return ""
}

// isParameter reports whether arg is name or an abbreviation of it, as PowerShell allows.
func isParameter(arg, name string) bool {
	arg, _, _ = strings.Cut(strings.ToLower(arg), ":")
	return len(arg) > 1 && strings.HasPrefix(name, arg)
}

func (a *analyzer) runWindowsCommand(call invocation, dialect Dialect, s *scope) stream {
	program, args := GetProgramName(call.argv[0]), call.argv[1:]
	switch {
	case ContainsWord("invoke-expression iex", program):
		code := call.input
		if args = slices.DeleteFunc(args, IsFlag); len(args) > 0 {
			code = stream{strings.Join(args, " "), call.argSources}
		}
		if !IsKnown(code.text) && a.reportDownloadedCode(code) {
			return stream{text: Unknown}
		}
		return a.runCode(code, PowerShell, s, stream{})
	case ContainsWord("start-process saps start call", program):
		call.argv = strings.Fields(strings.Join(translateArgs("", args, dialect), " "))
		return a.runCommand(call, s.clone())
	case ContainsWord("if elseif else foreach for while try catch finally function", program) ||
		strings.HasSuffix(program, Unknown) && ContainsWord("if foreach for while try", strings.Trim(program, Unknown)):
		return stream{Unknown, call.argSources} // The parser has analyzed the nested blocks.
	}
	if equivalent := getPOSIXEquivalent(program); equivalent != "" {
		call.argv = append([]string{equivalent}, translateArgs(equivalent, args, dialect)...)
		call.hasInputArgs = equivalent == "rm" && len(call.input.sources) > 0
	}
	return a.runCommand(call, s)
}

// translateArgs rewrites a cmdlet's parameters, or a cmd.exe built-in's switches, for its POSIX equivalent.
func translateArgs(equivalent string, args []string, dialect Dialect) (translated []string) {
	for i := 0; i < len(args); i++ {
		arg := strings.ToLower(args[i])
		isSwitch := dialect == Batch && strings.HasPrefix(arg, "/") || len(arg) == 2 && arg[0] == '/'
		switch {
		case isSwitch && strings.Contains(arg, "/s") || isParameter(arg, "-recurse") || arg == "-rf" || arg == "-fr":
			translated = append(translated, "-r")
		case isSwitch:
		case !IsFlag(arg):
			translated = append(translated, args[i])
		case arg == "-whatif":
			translated = append(translated, "--dry-run")
		case equivalent == "curl" && arg == "-method":
			translated = append(translated, "-X")
		case equivalent == "curl" && arg == "-outfile":
			translated = append(translated, "-o")
		case equivalent == "curl" && arg == "-infile":
			translated = append(translated, "-T")
		case ContainsWord("-erroraction -ea -encoding -value -itemtype -filter -include -exclude -verb", arg):
			i++
		}
	}
	return translated
}
