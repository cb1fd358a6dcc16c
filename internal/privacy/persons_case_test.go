package privacy

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestUpperCaseNameWithUnlistedSurname(t *testing.T) {
	assert.Equal(t, "[person], DOB [date_of_birth], needs a letter",
		Redact("PRIYA RAMAN, DOB 12/04/1988, needs a letter"))
	assert.Equal(t, "[person] is on leave for depression", Redact("PRIYA RAMAN is on leave for depression"))
	assert.Empty(t, ListTypes(Detect("Ask PRIYA RAMAN to review the design")))
}
