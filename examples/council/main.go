// Council puts its arguments to a council through the Go API. It needs conclave
// on PATH, and a provider:
//
//	go run ./examples/council "Should we move to microservices?"
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

func main() {
	if err := runCouncil(context.Background(), strings.Join(os.Args[1:], " ")); err != nil {
		log.Fatal(err)
	}
}

func runCouncil(ctx context.Context, question string) error {
	client, err := starter.New(starter.Options{})
	if err != nil {
		return err
	}
	defer client.Close()

	envelope, err := client.Deliberate(ctx, run.Deliberation{Question: question, Council: "quick_check"})
	if err != nil {
		return err
	}
	if envelope, err = client.Wait(ctx, envelope.RunID, nil); err != nil {
		return err
	}
	if envelope.Status != run.Completed {
		return fmt.Errorf("run %s is %s: %s", envelope.RunID, envelope.Status, envelope.Error)
	}
	result, err := run.ResultOf[run.CouncilResult](envelope)
	if err != nil {
		return err
	}
	fmt.Printf("%q\n%s\n", result.Synthesis.Recommendation, envelope.Usage)
	return nil
}
