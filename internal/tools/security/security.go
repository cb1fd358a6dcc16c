// Package security is the security-scanner server: secrets, injection and weak cryptography.
package security

import (
	"cmp"
	"context"

	"github.com/conclave/conclave/internal/tools/spec"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

// Server returns the handlers of spec.SecurityScanner.
func Server() toolkit.Server {
	return toolkit.Server{
		"scan_file":                toolkit.NewTypedHandler(scanFile),
		"scan_files":               toolkit.NewTypedHandler(scanFiles),
		"scan_project":             toolkit.NewTypedHandler(scanProject),
		"generate_security_report": toolkit.NewTypedHandler(generateReport),
	}
}

// Result is what the scanning tools return.
type Result struct {
	// Scanned counts the files that were searched for secrets.
	Scanned int `json:"scanned"`
	// Generated is the path of the report, if one was written.
	Generated string `json:"generated,omitempty"`
	toolkit.Report
}

func scanFile(ctx context.Context, env toolkit.Env, args spec.ScanFileArguments) (Result, error) {
	return scanPaths(ctx, env, []string{args.FilePath})
}

func scanFiles(ctx context.Context, env toolkit.Env, args spec.ScanFilesArguments) (Result, error) {
	return scanPaths(ctx, env, args.FilePaths)
}

func scanProject(ctx context.Context, env toolkit.Env, args spec.ScanProjectArguments) (Result, error) {
	env, dir, err := env.ResolveDirectory(args.ProjectPath)
	if err != nil {
		return Result{}, err
	}
	files, err := env.ListFiles(ctx, dir)
	if err != nil {
		return Result{}, err
	}
	return scanPaths(ctx, env, files)
}

func generateReport(ctx context.Context, env toolkit.Env, args spec.SecurityReportArguments) (Result, error) {
	result, err := scanProject(ctx, env, args.ScanProjectArguments)
	if err != nil {
		return Result{}, err
	}
	scanned := env
	if scanned.Project, err = env.ResolvePath(args.ProjectPath); err != nil {
		return Result{}, err
	}
	written, err := scanned.WriteReport(cmp.Or(args.OutputPath, "reports/security.md"), renderMarkdown(result))
	if err != nil {
		return Result{}, err
	}
	result.Generated = env.Rel(scanned.Project + "/" + written)
	return result, nil
}
