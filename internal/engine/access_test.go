package engine_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/conclave/conclave/internal/datadir"
)

func TestPortsRequireLoopbackAndToken(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("finding a process's ports needs /proc")
	}
	t.Parallel()
	e := ensureEngine(t, newHome(t))
	code, _ := sendRequest(t, newSignedInClient(t, e), http.MethodGet, e.UIURL+e.BasePath()+"/temporal/api/v1/settings")
	require.Equal(t, http.StatusOK, code, "the UI is set up, with any port it might open")
	require.Equal(t, []codes.Code{codes.OK, codes.OK}, callGRPC(t, e.Address, insecure.NewCredentials(), e.Token))

	addresses := listListeningAddresses(t, e.PID)
	require.Len(t, addresses, 7, "five services, the browser and the control channel")
	insecureTLS := &tls.Config{InsecureSkipVerify: true}
	for _, address := range addresses {
		for _, transport := range []credentials.TransportCredentials{insecure.NewCredentials(),
			credentials.NewTLS(insecureTLS)} {
			for _, token := range []string{"", "wrong"} {
				assert.Subset(t, []codes.Code{codes.PermissionDenied, codes.Unavailable},
					callGRPC(t, address, transport, token), address)
			}
		}
		browser := &http.Client{Transport: &http.Transport{TLSClientConfig: insecureTLS.Clone(),
			DisableKeepAlives: true}}
		for _, scheme := range []string{"http://", "https://"} {
			for _, path := range []string{"/", "/temporal/", "/temporal/api/v1/namespaces", "/codec/decode", "/echo",
				datadir.StopPath, "/metrics", "/debug/pprof/"} {
				if response, err := browser.Get(scheme + address + path); err == nil {
					response.Body.Close()
					assert.Contains(t, []int{http.StatusUnauthorized, http.StatusBadRequest}, response.StatusCode,
						scheme+address+path)
				}
			}
		}
	}
}

func TestControlChannel(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	e := ensureEngine(t, h)
	key := "sk-" + "kept-in-memory"
	var reply map[string]string
	require.NoError(t, e.Send(t.Context(), "/echo", map[string]string{"key": key}, &reply))
	assert.Equal(t, key, reply["key"])
	require.ErrorContains(t, e.Send(t.Context(), "/unknown", key, nil), "404")

	unauthorized := *e
	unauthorized.Token = "wrong"
	require.ErrorContains(t, unauthorized.Send(t.Context(), "/echo", key, nil), "401")
	require.NoError(t, h.StopEngine(t.Context()))
	assert.Empty(t, findFilesContaining(t, h, key))
}

func TestBrowser(t *testing.T) {
	t.Parallel()
	e := ensureEngine(t, newHome(t))
	c := dialEngine(t, e)
	run := startWorkflow(t, c, "a run/1", RunStages, StagePlan{})
	awaitResult(t, run)
	awaitListed(t, c, "")
	browser := newSignedInClient(t, e)
	root := e.UIURL + e.BasePath()
	temporalUIBase := `base: "` + e.BasePath() + `/temporal"`
	api := root + "/temporal/api/v1/namespaces/default/workflows"

	for address, expected := range map[string]string{
		root + "/":                           temporalUIBase,
		root + "/temporal":                   temporalUIBase,
		root + e.TemporalUIPath("a run/1"):   temporalUIBase,
		root + "/temporal/render?content=hi": "<p>hi</p>",
		api:                                  "a run/1",
		api + "/" + url.PathEscape("a run/1") + "/run/" + run.GetRunID() + "/history.json": "RunStages",
	} {
		code, body := sendRequest(t, browser, http.MethodGet, address)
		assert.Equal(t, http.StatusOK, code, address)
		assert.Contains(t, body, expected, address)
	}

	var settings struct {
		DisableNewsFetch, NotifyOnNewVersion bool
		Codec                                struct{ Endpoint string }
	}
	_, body := sendRequest(t, browser, http.MethodGet, root+"/temporal/api/v1/settings")
	require.NoError(t, json.Unmarshal([]byte(body), &settings))
	assert.True(t, settings.DisableNewsFetch)
	assert.False(t, settings.NotifyOnNewVersion)

	decode := e.UIURL + settings.Codec.Endpoint + "/decode"
	for expected, headers := range map[int][][]string{
		http.StatusOK:        {{"Origin", e.UIURL}, {"Origin", "null", "Sec-Fetch-Site", "same-origin"}},
		http.StatusForbidden: {{"Origin", "http://127.0.0.1:1"}, {"Origin", "null"}, {"Host", "rebound.example"}},
	} {
		for _, header := range headers {
			code, _ := sendRequest(t, browser, http.MethodPost, decode, header...)
			assert.Equal(t, expected, code, header)
		}
	}
	code, _ := sendRequest(t, &http.Client{}, http.MethodPost, e.UIURL+"/codec/decode", "Authorization",
		"Bearer "+e.Token)
	assert.Equal(t, http.StatusOK, code, "the temporal CLI has the token and no cookie")

	code, body = sendRequest(t, &http.Client{}, http.MethodGet, e.UIURL+datadir.SignInPath+"?ticket=1.old")
	assert.Equal(t, http.StatusUnauthorized, code)
	assert.Contains(t, body, "conclave ui")

	for _, path := range []string{"/", "/s/", "/temporal/", "/runs/x", datadir.SignInPath} {
		assert.Empty(t, browser.Jar.Cookies(&url.URL{Scheme: "http", Host: "127.0.0.1:1", Path: path}), path)
		code, body = sendRequest(t, browser, http.MethodGet, e.UIURL+path)
		assert.Equal(t, http.StatusUnauthorized, code, path)
		assert.NotContains(t, body, e.BasePath(), path)
	}
	code, _ = sendRequest(t, &http.Client{}, http.MethodGet, root+"/")
	assert.Equal(t, http.StatusUnauthorized, code, "the base path alone is no credential")

	for _, to := range []string{"/runs?page=2", "//elsewhere.example", "https://elsewhere.example",
		"/\\elsewhere.example", "@elsewhere.example"} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, e.NewSignInURL(to), nil)
		require.NoError(t, err)
		response, err := (&http.Transport{}).RoundTrip(request)
		require.NoError(t, err)
		response.Body.Close()
		assert.Equal(t, root+"/"+strings.TrimPrefix(to, "/"), response.Header.Get("Location"))
		cookie := response.Cookies()[0]
		assert.True(t, cookie.HttpOnly)
		assert.Equal(t, http.SameSiteLaxMode, cookie.SameSite)
		assert.Equal(t, e.BasePath()+"/", cookie.Path)
		assert.NotContains(t, cookie.Value+request.URL.String(), e.Token)
	}
}

func newSignedInClient(t *testing.T, e *datadir.Engine) *http.Client {
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	browser := &http.Client{Jar: jar}
	code, _ := sendRequest(t, browser, http.MethodGet, e.NewSignInURL("/"))
	require.Equal(t, http.StatusOK, code)
	return browser
}

func sendRequest(t *testing.T, browser *http.Client, method, address string, headers ...string) (int, string) {
	request, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader("{}"))
	require.NoError(t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	if request.Host != "" {
		for _, cookie := range browser.Jar.Cookies(request.URL) {
			request.AddCookie(cookie)
		}
	}
	response, err := browser.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(body)
}

// callGRPC makes a health check, which every service offers, and a real call.
func callGRPC(t *testing.T, address string, transport credentials.TransportCredentials, token string) []codes.Code {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(transport))
	require.NoError(t, err)
	defer conn.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
	}
	_, healthErr := grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	_, listErr := workflowservice.NewWorkflowServiceClient(conn).ListNamespaces(ctx,
		&workflowservice.ListNamespacesRequest{})
	return []codes.Code{status.Code(healthErr), status.Code(listErr)}
}

// listListeningAddresses fails the test if one of the process's ports is not on loopback.
func listListeningAddresses(t *testing.T, pid int) (addresses []string) {
	descriptors, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	require.NoError(t, err)
	owned := map[string]bool{}
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor)
		owned[target] = true
	}
	listening := regexp.MustCompile(`(?m)^\s*\d+: (\w+):(\w+) \S+ 0A(?:\s+\S+){5}\s+(\d+)`)
	for _, table := range []string{"tcp", "tcp6"} {
		data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", pid, table))
		for _, row := range listening.FindAllStringSubmatch(string(data), -1) {
			if owned["socket:["+row[3]+"]"] {
				require.Equal(t, "0100007F", row[1])
				port, err := strconv.ParseUint(row[2], 16, 16)
				require.NoError(t, err)
				addresses = append(addresses, fmt.Sprint("127.0.0.1:", port))
			}
		}
	}
	return addresses
}
