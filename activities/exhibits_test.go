package activities

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/internal/privacy"
)

func TestRedactorListMarkers(t *testing.T) {
	email := []privacy.Placeholder{{Type: privacy.Email}}
	for name, c := range map[string]struct {
		body     string
		personal []privacy.Placeholder
		expected []string
	}{
		"redacted here":            {"Mail ana@example.com", nil, []string{"[email]"}},
		"shown as a placeholder":   {"Mail [EMAIL_1]", email, []string{"[email]"}},
		"typed in a template":      {"Mail [EMAIL_1] the [email] template", email, nil},
		"both typed and redacted":  {"Mail ana@example.com the [email] template", nil, []string{"[email]"}},
		"unrelated square bracket": {"See [below]", nil, nil},
	} {
		t.Run(name, func(t *testing.T) {
			redactor := newRedactor(nil, nil)
			redactor.redact(c.body)
			assert.Equal(t, c.expected, redactor.listMarkers(c.personal))
		})
	}
}
