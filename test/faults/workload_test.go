//go:build live && linux

package faults

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/conclave/conclave/internal/engineclient"
	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

// runTimeout limits one run of a workload, including outages.
const runTimeout = 15 * time.Minute

// toolTurnCount is the number of replies that call a tool before each answer of a tool loop.
const toolTurnCount = 2

// job is one run of a workload, as observed by its client.
type job struct {
	scenario
	// id is in every prompt of the run. runID differs from it only for a held tool call.
	id, runID string
	// allowingRunID is the result of runAgent.
	allowingRunID string
	finalEnvelope run.Envelope
	duration      time.Duration
	// decisions holds the result of each Decide call that returned no error.
	decisions []decisionResult
	// retryCauses holds the cause of each client retry.
	retryCauses []string
}

type decisionResult struct {
	run.Decision
	isAccepted bool
}

// workload simulates clients that start runs, wait for them and decide their reviews.
type workload struct {
	t   *testing.T
	env *harness.TestEnv
	// clients decide each review concurrently; the first also starts the runs.
	clients    []*starter.Client
	jobs       []*job
	activeJobs sync.WaitGroup
	// requestIndexByReply maps what the history records of each reply to the index of its request.
	requestIndexByReply sync.Map
}

// newWorkload configures the fake providers with a mean response time of latency and the given failureRate.
func newWorkload(
	t *testing.T,
	env *harness.TestEnv,
	latency time.Duration,
	failureRate float64,
	clients ...*starter.Client,
) *workload {
	load, seed := &workload{t: t, env: env, clients: clients}, getSeed(t)
	t.Cleanup(load.activeJobs.Wait)
	failures := []fakeprovider.Response{
		{Status: http.StatusInternalServerError},
		{Status: http.StatusTooManyRequests},
		{DropConnection: true},
		{NoFinish: true},
		{Empty: true},
	}
	env.Models.Handle(func(call fakeprovider.Call) (response fakeprovider.Response) {
		random := newSeededRand(seed, call.Index)
		if random.Float64() < failureRate {
			response = failures[random.IntN(len(failures))]
		}
		response.Text, response.Duration = buildUniqueReply(call), time.Duration((0.5+random.Float64())*float64(latency))
		load.requestIndexByReply.Store(response.Text, call.Index)
		if answer := gjson.Get(response.Text, "answer"); answer.Exists() { // The history omits the citations.
			load.requestIndexByReply.Store(answer.Str, call.Index)
		}
		if call.CanCallTools && len(call.ToolResults) < toolTurnCount {
			pattern := fmt.Sprint("add|request", call.Index)
			response.Text, response.ToolCalls = "", []fakeprovider.ToolCall{
				{Name: "search_code", Arguments: fmt.Sprintf(`{"pattern":%q}`, pattern)}}
			load.requestIndexByReply.Store(pattern, call.Index)
		}
		return response
	})
	return load
}

// buildUniqueReply returns a unique text for each request. A JSON reply encodes the request's index in its whitespace.
func buildUniqueReply(call fakeprovider.Call) string {
	text := fakeprovider.GenerateText(call)
	switch {
	case call.Schema == nil:
		return text
	case call.SchemaName == "findings":
		text = `{"findings":[{"file":"app.py","quote":"return a + b","severity":"low","title":"The sum overflows"}]}`
	case call.SchemaName == "verification":
		text = `{"rationale":"Nothing bounds it.","verdict":"confirmed"}`
	case call.SchemaName == "plan":
		text = `{"phases":[{"title":"Do","steps":[{"task":"Write the note","complexity":"simple","needs":"nothing"}]}],"complexity":"simple"}`
	case call.SchemaName == "routing" && strings.Contains(call.Prompt, childRunSuffix):
		text = `{"S1":{"rationale":"hard","agent":"strategy:council","options":[]}}`
	}
	return "{" + strings.NewReplacer("0", " ", "1", "\t").Replace(strconv.FormatInt(int64(call.Index), 2)) + text[1:]
}

// addJob starts the next run after delay. The run ID is part of the question, so it appears in every prompt.
func (load *workload) addJob(delay time.Duration) {
	all := listScenarios(load.env)
	j := &job{scenario: all[len(load.jobs)%len(all)], id: fmt.Sprint("topic-", len(load.jobs))}
	load.jobs = append(load.jobs, j)
	load.activeJobs.Go(func() {
		ctx, cancel := context.WithTimeout(load.t.Context(), runTimeout)
		defer cancel()
		engineclient.Sleep(ctx, delay)
		startTime := time.Now()
		load.runJob(ctx, j)
		j.duration = time.Since(startTime)
	})
}

func (load *workload) runJob(ctx context.Context, j *job) {
	recordRetry := func(cause any) bool {
		j.retryCauses = append(j.retryCauses, fmt.Sprint(cause))
		return engineclient.Sleep(ctx, time.Second)
	}
	text := "On " + j.id + ": " + question
	// An acknowledged start request is never resent, because that would hide a lost run.
	for {
		started, err := j.start(ctx, load.clients[0], text, run.Common{ID: j.id})
		if err == nil {
			j.runID = started.RunID
			break
		}
		if !recordRetry(fmt.Sprint("start: ", err)) || run.IsInvalid(err) {
			return
		}
	}
	if j.runAgent != nil {
		var agent sync.WaitGroup
		defer agent.Wait()
		agent.Go(func() {
			for attempt := 0; ; attempt++ {
				var err error
				j.allowingRunID, err = j.runAgent(ctx, load.clients[0], text, attempt)
				if err == nil || !engineclient.Sleep(ctx, time.Second) {
					return
				}
			}
		})
	}
	for ctx.Err() == nil {
		envelope, err := load.clients[0].Wait(ctx, j.runID, nil)
		switch {
		case err != nil:
			if recordRetry(fmt.Sprint("wait: ", err)); run.IsInvalid(err) {
				return
			}
		case !envelope.Status.Open():
			j.finalEnvelope = envelope
			return
		case envelope.Review() == nil:
			recordRetry("wait: " + envelope.WaitingFor.Reason)
		default:
			for _, err := range load.submitDecisions(ctx, j, envelope) {
				if err != nil {
					recordRetry(fmt.Sprint("decide: ", err))
				}
			}
		}
	}
}

func (load *workload) submitDecisions(ctx context.Context, j *job, waiting run.Envelope) []error {
	action := run.Approve
	// A sequence's audit trail omits the review of its govern step.
	if reviewCount := max(1, len(listReviewIDs(waiting.Audit))); reviewCount <= len(j.reviewActions) {
		action = j.reviewActions[reviewCount-1]
	}
	decisions, errs := make([]decisionResult, len(load.clients)), make([]error, len(load.clients))
	var group sync.WaitGroup
	for i, client := range load.clients {
		comment := fmt.Sprintf("Answer %d of person %d, try %d.", len(j.decisions), i, len(j.retryCauses))
		group.Go(func() {
			decision := run.Decision{ReviewID: waiting.Review().ID, Decision: action, Comment: comment}
			result, err := client.Decide(ctx, j.runID, decision)
			decisions[i], errs[i] = decisionResult{decision, result.Stood}, err
		})
	}
	group.Wait()
	for i, err := range errs {
		if err == nil {
			j.decisions = append(j.decisions, decisions[i])
		}
	}
	return errs
}

// listReviewIDs returns the IDs of the reviews that audit records as opened.
func listReviewIDs(audit []run.AuditEntry) (ids []string) {
	for _, entry := range audit {
		if entry.Event == run.EventOpened {
			ids = append(ids, entry.ReviewID)
		}
	}
	return ids
}

// addJobs starts n runs at even intervals over period.
func (load *workload) addJobs(n int, period time.Duration) {
	for i := range n {
		load.addJob(period * time.Duration(i) / time.Duration(n))
	}
}

// waitForNextRequest waits up to one minute for the providers to receive another request.
func (load *workload) waitForNextRequest() {
	before := len(load.env.Models.Calls())
	for deadline := time.Now().Add(time.Minute); len(load.env.Models.Calls()) == before && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
	}
}

// getPartitionSize returns the size of partition i when total is divided into n partitions.
func getPartitionSize(total, i, n int) int { return total*(i+1)/n - total*i/n }
