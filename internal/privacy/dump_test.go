package privacy

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCopyColumnsLabelTheirValues(t *testing.T) {
	const header = "COPY public.people (id, note, ssn, phone) FROM stdin;\n"
	const footer = "\\.\n"
	assert.Equal(t,
		header+"1\t\\N\t[ssn]\t[phone]\n2\ta\\tb\t[ssn]\t[phone]\n"+footer,
		Redact(header+"1\t\\N\t536228841\t4155550132\n2\ta\\tb\t536228842\t4155550133\n"+footer))
}
