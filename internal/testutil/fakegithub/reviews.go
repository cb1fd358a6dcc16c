package fakegithub

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"
)

const maxBodyLength = 65_536

// Review is a review of the pull request.
type Review struct {
	CommitID string    `json:"commit_id"`
	Event    string    `json:"event"`
	Body     string    `json:"body"`
	Comments []Comment `json:"comments"`
	// Author is Login by default. No author has write access.
	Author string `json:"-"`
}

// Comment is an inline comment.
type Comment struct {
	Path      string `json:"path"`
	Body      string `json:"body"`
	Line      int    `json:"line"`
	Side      string `json:"side"`
	StartLine *int   `json:"start_line"`
	StartSide string `json:"start_side"`
}

// AddReview adds a review without validating it.
func (s *Server) AddReview(review Review) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reviews = append(s.reviews, review)
}

// ListReviews returns the reviews, oldest first.
func (s *Server) ListReviews() []Review {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.reviews)
}

// GetRefusedCount returns the number of reviews that failed validation.
func (s *Server) GetRefusedCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refusedCount
}

func formatPost(review Review, body string) object {
	return object{"body": body, "author_association": "NONE",
		"user": object{"login": cmp.Or(review.Author, Login), "type": "User"}}
}

func (s *Server) listReviews(w http.ResponseWriter, r *http.Request) {
	var items []object
	for _, review := range s.reviews {
		items = append(items, formatPost(review, review.Body))
	}
	writePage(w, r, items)
}

func (s *Server) listComments(w http.ResponseWriter, r *http.Request) {
	var items []object
	for _, review := range s.reviews {
		for _, comment := range review.Comments {
			item := formatPost(review, comment.Body)
			item["path"], item["side"] = comment.Path, comment.Side
			item["line"], item["start_line"] = comment.Line, comment.StartLine
			items = append(items, item)
		}
	}
	writePage(w, r, items)
}

func (s *Server) createReview(w http.ResponseWriter, r *http.Request) {
	if !requireWriteToken(w, r) {
		return
	}
	var review Review
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	problem := "Invalid request"
	if decoder.Decode(&review) == nil {
		problem = s.validateReview(review)
	}
	if problem != "" {
		s.refusedCount++
		// This endpoint's errors are strings, unlike those of most others.
		writeJSON(w, http.StatusUnprocessableEntity,
			object{"message": "Unprocessable Entity", "errors": []string{problem}})
		return
	}
	var fault Fault
	if len(s.faults) > 0 {
		fault, s.faults = s.faults[0], s.faults[1:]
	}
	if fault.Status == 0 || fault.IsAfterWrite {
		s.reviews = append(s.reviews, review)
	}
	if fault.Status != 0 {
		for name, value := range fault.Header {
			w.Header().Set(name, value)
		}
		writeError(w, fault.Status, fault.Message)
		return
	}
	writeJSON(w, http.StatusOK, object{"id": len(s.reviews), "html_url": fmt.Sprint(s.URL, "/review/", len(s.reviews))})
}

// validateReview returns why GitHub would refuse review, or "".
func (s *Server) validateReview(review Review) string {
	switch {
	case !slices.Contains([]string{"", "COMMENT", "APPROVE", "REQUEST_CHANGES"}, review.Event):
		return "Invalid event"
	case review.CommitID != s.pull.HeadCommit && !slices.Contains(s.pull.EarlierCommits, review.CommitID):
		return "The commitOID is not part of the pull request"
	case utf8.RuneCountInString(review.Body) > maxBodyLength || review.Body == "" && len(review.Comments) == 0:
		return "Body is empty or too long"
	}
	for _, comment := range review.Comments {
		index := slices.IndexFunc(s.pull.Files, func(file File) bool { return file.Name == comment.Path })
		if index < 0 {
			return "Path could not be resolved"
		}
		patch := s.pull.Files[index].Patch
		hunkIndex := findHunk(patch, comment.Side, comment.Line)
		switch {
		case comment.Body == "" || utf8.RuneCountInString(comment.Body) > maxBodyLength:
			return "Body is empty or too long"
		case hunkIndex < 0:
			return "Line could not be resolved"
		case comment.StartLine == nil:
		case *comment.StartLine >= comment.Line:
			return "Start line must precede the end line"
		case findHunk(patch, comment.StartSide, *comment.StartLine) != hunkIndex:
			return "Start line must be part of the same hunk as the line"
		}
	}
	return ""
}

var hunkHeaderPattern = regexp.MustCompile(`(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)

// findHunk returns the index of the hunk that has line on side, or -1.
func findHunk(patch, side string, line int) int {
	offset, isValidSide := map[string]int{"LEFT": 1, "RIGHT": 3}[side]
	return slices.IndexFunc(hunkHeaderPattern.FindAllStringSubmatch(patch, -1), func(header []string) bool {
		firstLine, _ := strconv.Atoi(header[offset])
		lineCount, _ := strconv.Atoi(cmp.Or(header[offset+1], "1"))
		return isValidSide && line >= firstLine && line < firstLine+lineCount
	})
}
