//go:build live && linux

package faults

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/temporal/codec"
	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

// startGateway starts a reverse proxy that requires TLS and apiKey, as a hosted cluster does.
func (c *testCluster) startGateway(t *testing.T, apiKey string) *httptest.Server {
	plaintextTransport := &http.Transport{Protocols: new(http.Protocols)}
	plaintextTransport.Protocols.SetUnencryptedHTTP2(true)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: c.address})
	proxy.Transport, proxy.ErrorLog = plaintextTransport, log.New(io.Discard, "", 0)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(writer http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+apiKey {
			writer.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(writer, r)
	}))
	server.EnableHTTP2, server.Config.ErrorLog = true, proxy.ErrorLog
	server.StartTLS()
	t.Cleanup(server.Close)
	return server
}

func (c *testCluster) testProfile(t *testing.T) {
	env, apiKey := newTestEnv(t, ""), rand.Text()
	gateway := c.startGateway(t, apiKey)
	caCertPath := env.WriteFile(
		"ca.pem",
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: gateway.Certificate().Raw})),
	)
	profiles := env.WriteFile(
		"temporal.toml",
		fmt.Sprintf(
			"[profile.hosted]\naddress = %q\nnamespace = %q\napi_key = %q\n[profile.hosted.tls]\nserver_ca_cert_path = %q\n",
			gateway.Listener.Addr(),
			namespace,
			apiKey,
			caCertPath,
		),
	)
	hosted := env.WithEnv("TEMPORAL_CONFIG_FILE="+profiles, "TEMPORAL_PROFILE=hosted")
	startWorker(t, hosted)

	withoutProviders(hosted).RunJSON(0, "council", question)

	assert.Contains(
		t,
		hosted.WithEnv("TEMPORAL_API_KEY=wrong").Run("council", question).RequireExit(3).Stderr,
		"Unauthorized",
	)
	assert.Contains(t, hosted.WithEnv("TEMPORAL_PROFILE=absent").Run("council", question).RequireExit(2).Stderr, "absent")
	assert.Contains(t, hosted.WithEnv("TEMPORAL_NAMESPACE=absent").Run("council", question).Stderr, "absent is not found")
	withoutCA := env.WithEnv("TEMPORAL_ADDRESS="+gateway.Listener.Addr().String(), "TEMPORAL_API_KEY="+apiKey)
	assert.Contains(t, withoutCA.Run("council", question).RequireExit(3).Stderr, "certificate")
	assert.NoFileExists(t, env.Home.DatabasePath(), "a cluster error must not fall back to the local engine")
}

func newKey() string {
	key := make([]byte, 32)
	_, _ = rand.Read(key)
	return base64.StdEncoding.EncodeToString(key)
}

// dumpDatabases returns a dump of both databases, in escape format so that text in binary columns is searchable.
func (c *testCluster) dumpDatabases(t *testing.T) (dump string) {
	for _, database := range []string{"temporal", "temporal_visibility"} {
		dump += runProgram(
			t,
			"",
			append([]string{"PGOPTIONS=-c bytea_output=escape"}, c.databaseEnv...),
			filepath.Join(c.postgresBin, "pg_dump"),
			database,
		)
	}
	return dump
}

func (c *testCluster) testWrongKey(t *testing.T) {
	env := c.newEnv(t, "")
	key, other := newKey(), newKey()
	rightKeyEnv, wrongKeyEnv := env.WithEnv(codec.KeyVariable+"="+key), env.WithEnv(codec.KeyVariable+"="+other)
	first := startWorker(t, rightKeyEnv)
	inFlight := rightKeyEnv.RunJSON(4, "govern", question, "--require-approval")
	first.kill()

	second := startWorker(t, wrongKeyEnv)
	env.StartProcess(
		"",
		c.temporalCLI,
		"workflow",
		"signal",
		"--workflow-id",
		inFlight.RunID,
		"--name",
		"wake",
	).WaitForExit().RequireSuccess()
	newRun := rightKeyEnv.RunJSON(4, "council", question)
	t.Log(newRun.WaitingFor.Reason)
	assert.Contains(t, newRun.WaitingFor.Reason, codec.KeyVariable)
	assert.Equal(t, run.Waiting, rightKeyEnv.RunJSON(4, "show", inFlight.RunID).Status)
	second.kill()

	startWorker(t, env.WithEnv(codec.KeyVariable+"="+key+","+other))
	env.WaitUntil(
		"the new run to resume",
		func() bool { return rightKeyEnv.Run("show", newRun.RunID, "--wait").ExitCode == 0 },
	)
	env.WaitUntil(
		"the review to be answered",
		func() bool { return rightKeyEnv.Run("approve", inFlight.RunID, "--yes", "--wait").ExitCode == 0 },
	)
}

func (c *testCluster) testEncryption(t *testing.T) {
	// Each kind of text has a unique marker. The markers are first stored unencrypted, as a positive control.
	storeMarkers := func(env *harness.TestEnv, suffix string) (id string) {
		questionMarker, answerMarker, errorMarker, commentMarker := "asked"+suffix, "answered"+suffix, "refused"+suffix, "remarked"+suffix
		defer startWorker(t, env).kill()
		env.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
			if call.Schema == nil {
				return fakeprovider.Response{Text: answerMarker}
			}
			return fakeprovider.Response{Text: buildUniqueReply(call)}
		})
		id = env.RunJSON(0, "council", questionMarker).RunID
		env.Run(
			"approve",
			env.RunJSON(4, "govern", questionMarker+childRunSuffix, "--require-approval").RunID,
			"--yes",
			"--wait",
			"--comment",
			commentMarker,
		).RequireSuccess()
		env.Models.Handle(func(fakeprovider.Call) fakeprovider.Response {
			return fakeprovider.Response{Status: http.StatusBadRequest, Body: `{"error":{"message":"` + errorMarker + `"}}`}
		})
		assert.Contains(t, env.RunJSON(3, "debate", questionMarker).Error, errorMarker)
		return id
	}
	unencrypted := c.newEnv(t, "")
	encrypted := unencrypted.WithEnv(codec.KeyVariable + "=" + newKey())
	storeMarkers(unencrypted, "openly")
	id := storeMarkers(encrypted, "secretly")

	dump := c.dumpDatabases(t)
	for _, word := range []string{"askedopenly", "answeredopenly", "refusedopenly", "remarkedopenly"} {
		assert.True(t, strings.Contains(dump, word), "unencrypted marker %q not found in the dump", word)
	}
	assert.False(t, strings.Contains(dump, "secretly"), "text is readable in the database")

	for _, wrongKeyEnv := range []*harness.TestEnv{unencrypted, unencrypted.WithEnv(codec.KeyVariable + "=" + newKey())} {
		requireFailure(t, wrongKeyEnv.Run("show", id), codec.KeyVariable)
		assert.NotContains(t, wrongKeyEnv.Run("runs").RequireSuccess().Stdout, "secretly")
	}
	rotated := unencrypted.WithEnv(codec.KeyVariable + "=" + newKey() + "," + encrypted.Getenv(codec.KeyVariable))
	assert.Contains(t, rotated.Run("show", id).RequireSuccess().Stdout, "answeredsecretly")

	endpoint, address := startDaemon(
		t,
		"the codec endpoint",
		nil,
		encrypted.Env,
		encrypted.Binary,
		"codec",
		"--listen",
		"127.0.0.1:0",
	), regexp.MustCompile(
		`http://\S+\n`,
	)
	endpoint.waitUntilReady(func() bool { return address.MatchString(endpoint.readLog()) })
	result := []string{"workflow", "result", "--workflow-id", id}
	assert.NotContains(
		t,
		unencrypted.StartProcess("", c.temporalCLI, result...).WaitForExit().RequireSuccess().Stdout,
		"secretly",
	)
	withCodecEndpoint := unencrypted.WithEnv(
		"TEMPORAL_CODEC_ENDPOINT=" + strings.TrimSpace(address.FindString(endpoint.readLog())),
	)
	require.Contains(
		t,
		withCodecEndpoint.StartProcess("", c.temporalCLI, result...).WaitForExit().RequireSuccess().Stdout,
		"answeredsecretly",
	)
}
