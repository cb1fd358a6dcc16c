//go:build live && linux

package faults

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"golang.org/x/crypto/ssh"

	"github.com/conclave/conclave/internal/temporal/codec"
	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

// The subtests share one cluster. Each starts its own workers and leaves no run open.
func TestCluster(t *testing.T) {
	c := newTestCluster(t)
	t.Run("no worker", c.testNoWorker)
	t.Run("drain", c.testDrain)
	t.Run("stall", c.testServerStall)
	t.Run("metrics", c.testMetrics)
	t.Run("burst", c.testBurst)
	t.Run("profile", c.testProfile)
	t.Run("encryption", c.testEncryption)
	t.Run("wrong key", c.testWrongKey)
	t.Run("kills", c.testProcessKills)
}

func (c *testCluster) testNoWorker(t *testing.T) {
	env := c.newEnv(t, "")
	startWithoutWorker := func() string {
		startTime := time.Now()
		waiting := withoutProviders(env).RunJSON(4, "council", question)
		assert.Equal(t, run.NeedWorker, waiting.WaitingFor.Need)
		assert.Contains(t, waiting.WaitingFor.Reason, "conclave worker")
		t.Logf("reported the missing worker after %s", time.Since(startTime).Round(time.Second))
		return waiting.RunID
	}
	id := startWithoutWorker()
	first := startWorker(t, env)
	withoutProviders(env).RunJSON(0, "show", id, "--wait")
	review := withoutProviders(env).RunJSON(4, "govern", question, "--require-approval").RunID

	// Temporal continues to list a killed worker's pollers for several minutes.
	first.kill()
	showProcess := withoutProviders(env).StartCLI("show", review, "--json")
	id = startWithoutWorker()
	assert.Equal(t, run.NeedWorker, showProcess.WaitForExit().RequireExit(4).DecodeEnvelope().WaitingFor.Need)
	assert.Contains(t, withoutProviders(env).Run("reject", review).RequireExit(3).Stderr, "conclave worker")
	startWorker(t, env)
	withoutProviders(env).Run("reject", review).RequireSuccess()
	withoutProviders(env).RunJSON(0, "show", id, "--wait")
	assert.NoFileExists(t, env.Home.DatabasePath(), "no local engine was started")
}

func (c *testCluster) testDrain(t *testing.T) {
	env := c.newEnv(t, "")
	release, drainingWorker := blockCalls(env, ""), startWorker(t, env)
	id := env.RunJSON(0, "council", question, "--detach").RunID
	env.WaitUntil("the opinion requests", func() bool { return len(env.GetCalls()) == 6 })

	require.NoError(t, drainingWorker.command.Process.Signal(syscall.SIGTERM))
	env.WaitUntil("the health check to report draining", func() bool {
		status, body := drainingWorker.get("/healthz")
		return status == http.StatusServiceUnavailable && body == "draining\n"
	})
	startWorker(t, env)
	release()

	assert.Zero(t, drainingWorker.wait())
	assert.Equal(t, 13, env.RunJSON(0, "show", id, "--wait").Usage.Calls)
	assert.Len(t, env.GetCalls(), 13)
}

func (c *testCluster) testServerStall(t *testing.T) {
	env := c.newEnv(t, "")
	release := blockCalls(env, "")
	startWorker(t, env)
	id := env.RunJSON(0, "council", question, "--detach").RunID
	env.WaitUntil("the opinion requests", func() bool { return len(env.GetCalls()) == 6 })

	require.NoError(t, c.server.command.Process.Signal(syscall.SIGSTOP))
	time.Sleep(8 * time.Second)
	require.NoError(t, c.server.command.Process.Signal(syscall.SIGCONT))
	release()

	env.RunJSON(0, "show", id, "--wait")
	assert.Len(t, env.GetCalls(), 13, "in-flight calls were abandoned and resent")
}

// sumMetric returns the sum of the named metric's samples.
func (p workerProcess) sumMetric(name string) (sum float64) {
	_, page := p.get("/metrics")
	for line := range strings.Lines(page) {
		var value float64
		if strings.HasPrefix(line, "conclave_"+name) {
			_, err := fmt.Sscan(line[strings.LastIndex(line, " "):], &value)
			require.NoError(p.t, err)
		}
		sum += value
	}
	return sum
}

func (c *testCluster) testMetrics(t *testing.T) {
	env := c.newEnv(t, "")
	env.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
		return fakeprovider.Response{Text: buildUniqueReply(call), DropConnection: call.Index == 0}
	})
	worker := startWorker(t, env)
	waiting := env.RunJSON(4, "govern", question, "--require-approval")
	env.WaitUntil("the review to be counted", func() bool { return worker.sumMetric("waiting_reviews") == 1 })
	assert.Contains(t, env.Run("reviews").RequireSuccess().Stdout, waiting.RunID)

	usage := env.RunJSON(0, "approve", waiting.RunID, "--yes", "--wait").Usage

	env.WaitUntil("the review count to reach zero", func() bool { return worker.sumMetric("waiting_reviews") == 0 })
	assert.EqualValues(t, len(env.GetCalls()), worker.sumMetric("model_calls_total"))
	assert.EqualValues(t, 1, worker.sumMetric("model_retries_total"))
	assert.EqualValues(t, usage.InputTokens, worker.sumMetric("input_tokens_total"))
	assert.EqualValues(t, usage.OutputTokens, worker.sumMetric("output_tokens_total"))
	assert.InEpsilon(t, *usage.CostUSD, worker.sumMetric("cost_usd_total"), 1e-9)
}

func (c *testCluster) testBurst(t *testing.T) {
	const limit, councilCount, shortQuestion = 4, 20, "Is this one short?"
	env := c.newEnv(t, fmt.Sprintf("providers: {openai: {concurrency: %d}}\n", limit))
	var mu sync.Mutex
	var inFlightCount, peak, lastShortRunIndex int
	env.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
		mu.Lock()
		inFlightCount++
		if peak = max(peak, inFlightCount); strings.Contains(call.Prompt, shortQuestion) {
			lastShortRunIndex = call.Index
		}
		mu.Unlock()
		time.Sleep(500 * time.Millisecond)
		mu.Lock()
		defer mu.Unlock()
		inFlightCount--
		return fakeprovider.Response{}
	})
	startWorker(t, env)
	client, ctx := env.NewClient(), env.NewContext()
	var ids []string
	start := func(request run.Deliberation) {
		request.Provider = "openai"
		started, err := client.Deliberate(ctx, request)
		require.NoError(t, err)
		ids = append(ids, started.RunID)
	}
	for range councilCount {
		start(run.Deliberation{Question: question})
	}
	start(run.Deliberation{Question: shortQuestion, Strategy: run.Debate, Rounds: new(0)})
	for _, id := range ids {
		done, err := client.Wait(ctx, id, nil)
		require.NoError(t, err)
		assert.Equal(t, run.Completed, done.Status)
	}

	mu.Lock()
	defer mu.Unlock()
	t.Logf(
		"peak concurrency %d; the short run's last request was number %d of %d",
		peak,
		lastShortRunIndex+1,
		len(env.GetCalls()),
	)
	assert.Equal(t, limit, peak)
	assert.Less(
		t,
		lastShortRunIndex,
		councilCount*12*3/4,
		"the short run waited for the burst, which has 12 requests per council before the last stage",
	)
}

// newReviewerClient returns a client with a new SSH key, and that key's config entry.
func newReviewerClient(t *testing.T, env *harness.TestEnv, name string) (*starter.Client, string) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	require.NoError(t, err)
	authorized, err := ssh.NewPublicKey(public)
	require.NoError(t, err)
	client, err := starter.New(
		starter.Options{Home: env.Home.Dir, Project: env.Dir, Binary: env.Binary, Getenv: env.Getenv,
			SigningKey: env.WriteFile(name, string(pem.EncodeToMemory(block)))},
	)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client, fmt.Sprintf("{name: %s, key: %q}", name, ssh.MarshalAuthorizedKey(authorized))
}

func (c *testCluster) testProcessKills(t *testing.T) {
	key := newKey()
	env := c.newEnv(t, "").WithEnv(codec.KeyVariable + "=" + key)
	first, firstEntry := newReviewerClient(t, env, "first")
	second, secondEntry := newReviewerClient(t, env, "second")
	writeScenarioFixtures(
		env,
		fmt.Sprintf("workersShareFiles: true\ngovernance: {reviewers: [%s, %s]}\n", firstEntry, secondEntry),
	)
	workers := []workerProcess{startWorker(t, env), startWorker(t, env), startWorker(t, env)}
	load := newWorkload(t, env, 3*time.Second, 0, first, second)

	runCount, killCount := scaleCount(t, 200, len(listScenarios(env))), 3*scaleCount(t, len(workers), 1)
	random, startTime := newSeededRand(getSeed(t), -1), time.Now()
	for i := range killCount {
		load.addJobs(getPartitionSize(runCount, i, killCount), 10*time.Second)
		time.Sleep(4*time.Second + time.Duration(random.Float64()*float64(4*time.Second)))
		load.waitForNextRequest()
		worker := workers[i/3%len(workers)]
		target, ready := []*daemon{worker.daemon, c.server, c.postgres}[i%3], []func() bool{worker.isHealthy, c.isServerReady, c.isPostgresReady}[i%3]
		target.kill()
		killTime := time.Now()
		time.Sleep(3 * time.Second)
		target.waitUntilReady(ready)
		t.Logf("%s was ready %s after it was killed", target.name, time.Since(killTime).Round(time.Second))
	}
	load.activeJobs.Wait()
	t.Logf("%d kills in %s", killCount, time.Since(startTime).Round(time.Second))

	for _, worker := range workers {
		assert.True(t, worker.isRunning(), "a worker exited during an outage")
	}
	payloadCodec, err := codec.Load(key, "")
	require.NoError(t, err)
	load.verifyHistories(client.Options{HostPort: c.address, Namespace: namespace}, payloadCodec)
	assert.False(t, strings.Contains(c.dumpDatabases(t), ": "+question), "a question is readable in the database")
}
