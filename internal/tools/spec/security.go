package spec

import "reflect"

// SecurityScanner is the security-scanner server.
var SecurityScanner = Server{
	Name: "security-scanner",
	Description: "Finds secrets in any text file, and injection and weak cryptography in Go, TypeScript, " +
		"JavaScript and Python.",
	Tools: []Tool{{
		Name:        "scan_file",
		Description: "Scan one file for secrets, injection and weak cryptography.",
		Arguments:   reflect.TypeFor[ScanFileArguments](),
		ReadOnly:    true, Idempotent: true, isSchemaClosed: true,
	}, {
		Name:        "scan_files",
		Description: "Scan several files for secrets, injection and weak cryptography.",
		Arguments:   reflect.TypeFor[ScanFilesArguments](),
		ReadOnly:    true, Idempotent: true, isSchemaClosed: true,
	}, {
		Name:        "scan_project",
		Description: "Scan every file of a project that git does not ignore.",
		Arguments:   reflect.TypeFor[ScanProjectArguments](),
		ReadOnly:    true, Idempotent: true, isSchemaClosed: true,
	}, {
		Name: "generate_security_report",
		Description: "Scan a project and write a Markdown report. It never replaces a file that someone wrote or " +
			"edited.",
		Arguments:  reflect.TypeFor[SecurityReportArguments](),
		Idempotent: true, isSchemaClosed: true,
	}},
}

// ScanFileArguments are the arguments of scan_file.
type ScanFileArguments struct {
	FilePath string `json:"filePath" required:"true" jsonschema:"The file to scan."`
}

// ScanFilesArguments are the arguments of scan_files.
type ScanFilesArguments struct {
	FilePaths []string `json:"filePaths" required:"true" jsonschema:"The files to scan."`
}

// ScanProjectArguments are the arguments of scan_project.
type ScanProjectArguments struct {
	ProjectPath string `json:"projectPath" jsonschema:"The folder to scan. The default is the project."`
}

// SecurityReportArguments are the arguments of generate_security_report.
type SecurityReportArguments struct {
	ScanProjectArguments
	OutputPath string `json:"outputPath" jsonschema:"Where to write, inside projectPath. The default is reports/security.md."`
}
