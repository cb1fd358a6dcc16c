package intent

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/i18n"
	"github.com/conclave/conclave/run"
)

func stubLocale(name string) func(string) string { return func(string) string { return name } }

func TestSelectWorkflow(t *testing.T) {
	type checkRequest = run.CheckRequest
	for workflow, requests := range map[string][]checkRequest{
		config.PreCommit: {{Focus: "security"}, {Focus: " A) "}, {Focus: "a) Seguridad"},
			{Workflow: "Pre_Commit", Focus: "quality"}, {Request: "a"},
			{Request: "check for security issues"}, {Request: "busca vulnerabilidades"}},
		config.PreMerge: {{Focus: "quality"}, {Focus: "comprehensive"}, {Focus: "b"}, {Focus: "D"},
			{Focus: "everything"},
			{Request: "prepare this PR for merge"}, {Request: "security and quality, please"},
			{Request: "preparar la fusión"}},
		config.QualityAudit: {{Focus: "performance"}, {Focus: "c"}, {Request: "analyze project quality"},
			{Request: "analiza la calidad del proyecto"}},
	} {
		for _, request := range requests {
			require.NoError(t, SelectWorkflow(&request, config.Pipelines{}, stubLocale("")), "%+v", request)
			assert.Equal(t, workflow, request.Workflow, "%+v", request)
		}
	}
	for _, ambiguousRequest := range []string{"", "review my code", "revisar mi código", "take a look",
		"check it, but not for security", "improve the prompt"} {
		var clarification *run.Clarification
		require.ErrorAs(t, SelectWorkflow(&checkRequest{Request: ambiguousRequest}, config.Pipelines{}, stubLocale("")),
			&clarification, ambiguousRequest)
		assert.Len(t, clarification.Options, 4)
	}
	assert.ErrorContains(t, SelectWorkflow(&checkRequest{Focus: "e"}, config.Pipelines{}, stubLocale("")),
		"unknown focus")
}

func TestDetectLanguage(t *testing.T) {
	for input, expected := range map[[3]string]i18n.Language{
		{"es-MX", "review my code", "en_US"}: i18n.Spanish, {"EN", "revisar mi código", "es_ES"}: i18n.English,
		{"", "revisar mi código", "en_US"}: i18n.Spanish, {"", "review my code", "es_ES"}: i18n.English,
		{"", "a", "es_AR.UTF-8"}: i18n.Spanish, {"", "", "C"}: i18n.English,
	} {
		language, err := DetectLanguage(input[0], input[1], stubLocale(input[2]))
		require.NoError(t, err)
		assert.Equal(t, expected, language, input)
	}
	_, err := DetectLanguage("fr", "", stubLocale(""))
	assert.ErrorContains(t, err, "en, es")
}
