package run

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDeliberationTitleRedactsALabelledColumn(t *testing.T) {
	request := Deliberation{
		Question: "name,team,office,role,ssn\nAda Vale,Platform engineering,Lisbon,Staff engineer,536228841",
	}
	assert.NotContains(t, request.Title(), "536228841")
}
