package privacy

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRedactLinkedPersons(t *testing.T) {
	for content, expected := range map[string]string{
		"Handover: Priya Raman, born 1988-04-12, is on leave for depression": "Handover: [person], born [date_of_birth], is on leave for depression",
		"Tell Tom that Oksana Hrytsenko's salary is 85,000":                  "Tell [person] that [person]'s salary is 85,000",
		"Mrs. Okonjo was diagnosed with lupus":                               "Mrs. [person] was diagnosed with lupus",
		"Will Smith is paid $120,000":                                        "[person] is paid $120,000",
		"Xiadani Tecuapetla (born 3 May 1990)":                               "[person] (born [date_of_birth])",
		"Sarah is pregnant":                                                  "[person] is pregnant",
		"john miller has cancer":                                             "[person] has cancer",
		"JOHN MILLER, SSN 536-22-8841":                                       "[person], SSN [ssn]",
		"María José García nació el 12 de abril de 1988":                     "[person] nació el [date_of_birth]",
		"Ayşe Yılmaz'ın maaşı 90.000 TL":                                     "[person]'ın maaşı 90.000 TL",
		"Mehmet Kaya, 12.04.1988 doğumlu":                                    "[person], [date_of_birth] doğumlu",
		"I was born on April 12, 1988.":                                      "I was born on [date_of_birth].",
		`{"dateOfBirth":"1988-04-12T00:00:00Z"}`:                             `{"dateOfBirth":"[date_of_birth]T00:00:00Z"}`,
		"DOB: 4/12/88, passport number is 533380006":                         "DOB: [date_of_birth], passport number is [passport]",
		"L898902C36UTO7408122F1204159ZE184226B<<<<<10":                       "[passport]",
		"name,team,salary\nAda Vale,core,85000\nNkiru Obuya,web,91000":       "name,team,salary\n[person],core,85000\n[person],web,91000",
		"name,dob,passport\nAda Vale,1988-04-12,C01X00T47":                   "name,dob,passport\n[person],[date_of_birth],[passport]",
	} {
		assert.Equal(t, expected, Redact(content))
	}
}

func TestUnlinkedNamesAreNotPersonalData(t *testing.T) {
	for _, content := range []string{
		"Ask Priya Raman to review the design.",
		"Martin Fowler wrote about health checks; the flag is disabled and he diagnosed the bug.",
		"Should Claude or Gemini summarize the salary survey?",
		"Move the salary service from Jenkins to Travis, and from Cassandra to Aurora Postgres.",
		"Open a cancer clinic in Austin, San Diego or Santa Clara.",
		"Compare Johns Hopkins University and Mayo Clinic on cancer research.",
		"Kubernetes was born on 2014-06-06.",
		"Mark the salary field as required. Will Kubernetes scale?",
		"type Employee struct { Name string; Salary int; BirthDate time.Time }",
		"Grace Hopper connected from 1.1.1.1 with a bonus feature",
	} {
		var placeholders Placeholders
		assert.Equal(t, content, placeholders.Hide(content))
		assert.Empty(t, ListTypes(Detect(content)), content)
	}
}

func TestDetectListsUnlinkedNames(t *testing.T) {
	assert.Equal(t, []Finding{{Type: Person, Start: 4, End: 15, isUnlinked: true}}, Detect("Ask Priya Raman today"))
}

func TestHideRestoresPersons(t *testing.T) {
	var placeholders Placeholders
	assert.Equal(t, "[PERSON_1], born [DATE_OF_BIRTH_1], passport [PASSPORT_1]",
		placeholders.Hide("Priya Raman, born 1988-04-12, passport X1234567"))
	assert.Equal(t, "Ask [PERSON_1]", placeholders.Hide("Ask Priya Raman"))
	assert.Equal(t, "Priya Raman 1988-04-12 X1234567", placeholders.Restore("[Person 1] [date of birth 1] PASSPORT_1"))
}
