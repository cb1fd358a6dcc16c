package rules

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func parsePolicy(t *testing.T, source string) (policy Policy) {
	require.NoError(t, yaml.Unmarshal([]byte(source), &policy))
	return policy
}

func TestDefaultRulesAreValid(t *testing.T) {
	for i, rule := range getDefaultRules() {
		_, err := rule.normalize()
		assert.NoError(t, err, rule.ID)
		assert.NoError(t, rule.validate(), rule.ID)
		assert.NotEmpty(t, rule.Reason, rule.ID)
		assert.NotZero(t, rule.Severity.Rank(), rule.ID)
		assert.False(t, hasRule(getDefaultRules()[:i], rule.ID), "duplicate id %s", rule.ID)
	}
}

func TestValidate(t *testing.T) {
	for source, expectedError := range map[string]string{
		"rules: [{commands: [ls]}]":                          "requires an id",
		"rules: [{id: publish, commands: [ls]}]":             "already in use",
		"rules: [{id: a}]":                                   "requires commands, paths or tools",
		"rules: [{id: a, decision: allow, commands: [ls]}]":  "unknown decision",
		"rules: [{id: a, severity: urgent, commands: [ls]}]": "unknown severity",
		"rules: [{id: a, commands: ['curl | sh']}]":          "not a pipeline",
		"rules: [{id: a, paths: ['a[']}]":                    "invalid paths entry",
		"disable: [Answer-Review]":                           "cannot be disabled",
		"approvalLifetime: soon":                             "not a duration",
		"disable: [publsh]":                                  "unknown default guard rule",
		"allow: {commands: ['']}":                            "expected a program",
	} {
		t.Run(source, func(t *testing.T) {
			_, err := parsePolicy(t, source).Validate()
			assert.ErrorContains(t, err, expectedError)
		})
	}
}

func TestMergeProjectPolicy(t *testing.T) {
	const project = "{rules: [{id: a, commands: [ls]}], disable: [publish], allow: {tools: ['*']}, " +
		"approvalLifetime: 2d}"
	for name, isTrusted := range map[string]bool{"trusted": true, "untrusted": false} {
		t.Run(name, func(t *testing.T) {
			policy := parsePolicy(t, "rules: [{id: a, commands: [make]}]")
			policy.MergeProjectPolicy(parsePolicy(t, project), func(string) bool { return isTrusted })

			assert.True(t, hasRule(policy.ListRules(), "a") && hasRule(policy.ListRules(), "project/a"))
			assert.Equal(t, isTrusted, !hasRule(policy.ListRules(), "publish"))
			assert.Equal(t, isTrusted, !policy.Allow.isEmpty())
			assert.Equal(t, isTrusted, policy.GetApprovalLifetime() == 48*time.Hour)
		})
	}
}
