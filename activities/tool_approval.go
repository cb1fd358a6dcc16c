package activities

import (
	"context"

	"github.com/conclave/conclave/internal/signing"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

// IdentifyRequester returns the listed reviewer who signed a held call, or "". It fails if the worker's policy bars the
// requester from approving, and the requester is not known.
func (a *Activities) IdentifyRequester(_ context.Context, query payload.RequesterQuery) (string, error) {
	settings, err := a.getSettings(query.SettingsID)
	if err != nil {
		return "", err
	}
	policy := settings.Config.Governance
	requester, isSigned := signing.FindSigner(policy.Reviewers, query.Statement, query.Signature)
	if !isSigned && policy.GetLevel(query.Severity).BarRequester {
		return "", newActivityError(run.Invalid("the policy sets barRequester, so a held call must be signed by a "+
			"listed "+
			"reviewer: set signingKey in the config, and load the key in ssh-agent if it is encrypted"), settings)
	}
	return requester, nil
}
