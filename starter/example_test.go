package starter_test

import (
	"context"
	"fmt"
	"log"

	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

// This example runs only the planner and does not execute the plan. For a complete program, see examples/council.
func ExampleClient_Plan() {
	ctx := context.Background()
	client, err := starter.New(starter.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	envelope, err := client.Plan(ctx, run.Govern{UserRequest: "Write a migration guide for our API."})
	if err == nil {
		envelope, err = client.Wait(ctx, envelope.RunID, nil)
	}
	if err != nil {
		log.Print(err)
		return
	}
	result, _ := run.ResultOf[run.GovernanceResult](envelope)
	for _, step := range result.Plan.Steps {
		fmt.Println(step.ID, step.Description)
	}
}
