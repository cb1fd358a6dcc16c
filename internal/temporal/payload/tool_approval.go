package payload

import "github.com/conclave/conclave/run"

// ActivityIdentifyRequester is the stored name of the first activity of a ToolApproval run.
const ActivityIdentifyRequester = "IdentifyRequester"

// RequesterQuery is the input of IdentifyRequester.
type RequesterQuery struct {
	SettingsID string       `json:"settingsId,omitempty"`
	Statement  []byte       `json:"statement"`
	Signature  string       `json:"signature,omitempty"`
	Severity   run.Severity `json:"severity"`
}
