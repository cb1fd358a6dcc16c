// Conclave runs multi-model deliberation, code checks and governed AI work as durable Temporal workflows.
package main

import (
	"os"

	"github.com/conclave/conclave/internal/ballast"
	"github.com/conclave/conclave/internal/cli"
)

func main() {
	ballast.Release()
	os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
