package payload

// Types of the errors that workflows act on. A failed model call has its llm.Fault as its type.
const (
	// ErrSettingsMissing means that the run's settings are not in the worker's settings store.
	ErrSettingsMissing = "settings_missing"
	// ErrReservationExceeded means that another attempt could cost more than was reserved.
	ErrReservationExceeded = "over_allowance"
	// ErrInvalid means that the request is invalid.
	ErrInvalid = "invalid"
)

// Types of a tool call's errors, besides ErrInvalid.
const (
	// ErrToolFailed means that the tool returned an error.
	ErrToolFailed = "tool_failed"
	// ErrToolUnreachable means that the call was not sent.
	ErrToolUnreachable = "tool_unreached"
	// ErrToolConnectionLost and ErrToolTimeout mean that the tool may have run.
	ErrToolConnectionLost = "tool_lost"
	ErrToolTimeout        = "tool_timeout"
)
