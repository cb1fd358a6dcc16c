// Package fakegithub is a loopback server for tests. It implements the pull request endpoints of GitHub's REST API,
// with their validation, pagination and rate limits.
package fakegithub

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
)

// The repository, its one pull request, and the tokens that the server accepts.
const (
	Repository        = "acme/shop"
	PullRequestNumber = 7
	Login             = "reviewer"
	WriteToken        = "fake-github-write-token"
	// ReadOnlyToken is an app's token, as GitHub Actions gives to a pull request from a fork.
	ReadOnlyToken = "fake-github-read-only-token"
)

type object = map[string]any

// PullRequest is the state of the pull request.
type PullRequest struct {
	Title, BaseBranch                 string
	HeadCommit, BaseCommit, MergeBase string
	// EarlierCommits lists its commits before HeadCommit.
	EarlierCommits []string
	IsFromFork     bool
	Files          []File
}

// File is a changed file. Patch holds its hunks.
type File struct {
	Name  string `json:"filename"`
	Patch string `json:"patch,omitempty"`
}

// Fault is a failure of the next request that creates a review.
type Fault struct {
	Status  int
	Message string
	Header  map[string]string
	// IsAfterWrite creates the review before it fails, as when a response is lost.
	IsAfterWrite bool
}

// Server emulates GitHub for one repository.
type Server struct {
	// URL is the value for GITHUB_API_URL.
	URL string

	mu           sync.Mutex
	pull         PullRequest
	reviews      []Review
	faults       []Fault
	refusedCount int
}

// New starts a server, which stops when the test ends.
func New(t testing.TB, pull PullRequest) *Server {
	s := &Server{pull: pull}
	pullPath := fmt.Sprintf("/repos/%s/pulls/%d", Repository, PullRequestNumber)
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+pullPath, s.getPullRequest)
	mux.HandleFunc("GET "+pullPath+"/files", func(w http.ResponseWriter, r *http.Request) {
		writePage(w, r, s.pull.Files)
	})
	mux.HandleFunc("GET "+pullPath+"/reviews", s.listReviews)
	mux.HandleFunc("GET "+pullPath+"/comments", s.listComments)
	mux.HandleFunc("POST "+pullPath+"/reviews", s.createReview)
	mux.HandleFunc("GET /repos/"+Repository+"/compare/{range}", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, object{"merge_base_commit": object{"sha": s.pull.MergeBase}})
	})
	mux.HandleFunc("GET /user", func(w http.ResponseWriter, r *http.Request) {
		if requireWriteToken(w, r) {
			writeJSON(w, http.StatusOK, object{"login": Login, "type": "User"})
		}
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		writeError(w, http.StatusNotFound, "Not Found")
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !slices.Contains([]string{"", "Bearer " + WriteToken, "Bearer " + ReadOnlyToken},
			r.Header.Get("Authorization")) {
			writeError(w, http.StatusUnauthorized, "Bad credentials")
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// SetPullRequest replaces the pull request, as a push does. Its reviews remain.
func (s *Server) SetPullRequest(pull PullRequest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pull = pull
}

// AddFaults queues failures, one for each of the next requests that create a review.
func (s *Server) AddFaults(faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, faults...)
}

func (s *Server) getPullRequest(w http.ResponseWriter, _ *http.Request) {
	headRepository := Repository
	if s.pull.IsFromFork {
		headRepository = "contributor/shop"
	}
	writeJSON(w, http.StatusOK, object{
		"number": PullRequestNumber, "title": s.pull.Title,
		"head": object{"sha": s.pull.HeadCommit, "repo": object{"full_name": headRepository}},
		"base": object{"sha": s.pull.BaseCommit, "ref": s.pull.BaseBranch, "repo": object{"full_name": Repository}},
	})
}

func requireWriteToken(w http.ResponseWriter, r *http.Request) bool {
	switch r.Header.Get("Authorization") {
	case "Bearer " + WriteToken:
		return true
	case "":
		writeError(w, http.StatusUnauthorized, "Requires authentication")
	default:
		writeError(w, http.StatusForbidden, "Resource not accessible by integration")
	}
	return false
}

func writePage[T any](w http.ResponseWriter, r *http.Request, items []T) {
	query := r.URL.Query()
	pageSize, _ := strconv.Atoi(query.Get("per_page"))
	page, _ := strconv.Atoi(query.Get("page"))
	pageSize, page = min(cmp.Or(pageSize, 30), 100), max(page, 1)
	if page*pageSize < len(items) {
		query.Set("page", strconv.Itoa(page+1))
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, r.Host, r.URL.Path, query.Encode()))
	}
	writeJSON(w, http.StatusOK,
		append([]T{}, items[min((page-1)*pageSize, len(items)):min(page*pageSize, len(items))]...))
}

func writeError(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, object{"message": message})
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // The client may have disconnected.
}
