package sarif

import (
	"strings"

	"github.com/conclave/conclave/run"
)

type ruleText struct {
	// family is a rule id, or the part of one before "/".
	family, title, description, help string
	// tag is a CWE tag for a security rule, else "".
	tag string
}

var ruleTexts = []ruleText{
	{"secret", "Secret in a file", "A credential is written in a file, where anyone with the repository can read it.",
		"Revoke the credential if it was ever shared, and read it from the environment or a secret store.", "cwe-798"},
	{"not-scanned", "File not scanned for secrets", "The file is too large, or is a settings file with a NUL byte.",
		"Save the file as UTF-8, or store it outside the repository or in Git LFS.", "cwe-798"},
	{"sql-injection", "SQL injection", "A variable is concatenated into SQL text.",
		"Pass values as query parameters. Check identifiers against a fixed list.", "cwe-089"},
	{"command-injection", "Command injection", "A variable is concatenated into a shell command.",
		"Start the program directly, with a list of arguments.", "cwe-078"},
	{"html-injection", "Cross-site scripting", "A variable is used as HTML without escaping.",
		"Escape the value, set it as text, or use a template that escapes it.", "cwe-079"},
	{"code-injection", "Code injection", "Untrusted input is evaluated as code.",
		"Parse the input as data instead of evaluating it.", "cwe-094"},
	{"weak-crypto", "Weak cryptography", "A broken hash, cipher or cipher mode is used.",
		"Use SHA-256 for digests, argon2 or bcrypt for passwords, and AES-GCM for encryption.", "cwe-327"},

	codeReviewRuleText,
	{"suppression", "New suppression", "The change adds a comment, entry or pattern that hides findings.",
		"Confirm that what it hides is harmless before you approve the change.", ""},
	{"syntax-error", "Syntax error", "The file does not parse.",
		"Fix the error that the parser reports. Only the first one in a file is shown.", ""},
	{"conflict-marker", "Merge conflict marker", "The file has a marker from an unresolved merge conflict.",
		"Resolve the conflict, and delete its markers.", ""},
	{"import-cycle", "Import cycle", "Modules import one another while they load.",
		"Move the shared code to another module, or defer one of the imports.", ""},
	{"constant-assignment", "Assignment to a constant", "Assigning to a const throws a TypeError.",
		"Declare the variable with let, or assign to another one.", ""},
	{"assignment-in-condition", "Assignment in a condition",
		"A condition assigns a constant instead of comparing with it.",
		"Compare with ===.", ""},
	{"misplaced-not", "Misplaced negation", "The negation applies to the left operand, not to the whole test.",
		"Put the test in parentheses: !(a in b).", ""},
	{"impossible-comparison", "Impossible comparison", "The comparison does not depend on the value that it tests.",
		"Use the comparison that the message names.", ""},
	{"assert-tuple", "Assertion on a tuple", "A tuple that is not empty is true, so the assertion never fails.",
		"Remove the parentheses around the condition and its message.", ""},
	{"unused-result", "Unused result", "The result of a function without side effects is discarded.",
		"Assign or return the result.", ""},
	{"unreachable-code", "Unreachable code", "The preceding statement always leaves the block.",
		"Delete the code, or move it before that statement.", ""},
	{"duplicate-condition", "Duplicate condition", "An earlier branch has the same condition, so this one never runs.",
		"Correct the condition, or delete the branch.", ""},
	{"identical-operands", "Identical operands", "An operator has the same operand on both sides.",
		"Correct one of the operands.", ""},
	{"duplicate-key", "Duplicate key", "A name is defined twice, and the later definition replaces the earlier one.",
		"Rename or delete one definition.", ""},
	{"constant-operand", "Constant operand", "An operator always selects the same operand.",
		"Add parentheses to set the intended precedence.", ""},
	{"debugger", "Debugger breakpoint", "A breakpoint statement stops the program.", "Delete the statement.", ""},
	{"focused-test", "Focused test", "A test marked .only disables the other tests.", "Remove .only.", ""},
	{"mutable-default", "Mutable default argument", "Every call shares one mutable default value.",
		"Default to None, and create the value in the function.", ""},
	{"bare-except", "Bare except", "The handler also catches KeyboardInterrupt and SystemExit.",
		"Name the exception types to catch.", ""},
	{"defer-in-loop", "Defer in a loop", "The deferred call runs when the function returns, not after each iteration.",
		"Move the loop body into a function.", ""},
	{"swallowed-error", "Swallowed error", "An error handler is empty.",
		"Handle the error, or explain in a comment why it is ignored.", ""},
	{"loose-equality", "Loose equality", "== and != convert their operands' types.", "Use === or !==.", ""},
	{"complexity", "Complex function", "The function's cyclomatic complexity exceeds the limit.",
		"Extract parts of it into functions.", ""},
	{"nesting", "Deep nesting", "The function's nesting depth exceeds the limit.",
		"Return early, or extract the inner blocks into functions.", ""},
	{"long-function", "Long function", "The function's line count exceeds the limit.",
		"Extract parts of it into functions.", ""},
}

func getRuleText(id string) ruleText {
	family, _, _ := strings.Cut(id, "/")
	for _, rule := range ruleTexts {
		if rule.family == family {
			return rule
		}
	}
	return ruleText{description: "A configured server reported the rule " + id + ".",
		help: "See that server's documentation."}
}

// describeRule builds a reportingDescriptor. GitHub takes an alert's security severity from
// its rule, so severity is the highest among the rule's findings: advice alone must not fail a pull request.
func describeRule(id string, severity run.Severity) object {
	rule := getRuleText(id)
	title := rule.title
	if _, variant, hasVariant := strings.Cut(id, "/"); title == "" {
		title = id
	} else if hasVariant {
		title += " (" + variant + ")"
	}
	descriptor := object{"id": id, "name": id, "shortDescription": object{"text": title},
		"fullDescription": object{"text": rule.description}, "help": object{"text": rule.help}}
	if rule.tag != "" {
		score := map[run.Severity]string{run.Critical: "9.5", run.High: "8.0", run.Medium: "5.5",
			run.Low: "2.0"}[severity]
		descriptor["properties"] = object{"tags": []string{"security", "external/cwe/" + rule.tag},
			"security-severity": score}
	}
	return descriptor
}
