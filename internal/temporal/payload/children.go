package payload

// ActivityLoadChildOutcome is the activity type name that reads a terminated child run's usage.
const ActivityLoadChildOutcome = "LoadChildOutcome"

// SettingsMissingSignal asks a parent to wait for settings on behalf of its
// child, because clients poll only the parent.
type SettingsMissingSignal struct {
	ChildID    string `json:"Child"`
	SettingsID string `json:"SettingsID"`
}
