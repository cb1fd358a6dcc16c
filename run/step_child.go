package run

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/strictjson"
)

// governStrategy is the name that a step uses for Governance.
const governStrategy Kind = "govern"

// listParamNames returns the JSON keys of the child run's request that a step may set. Only the parent sets the rest.
func (s SequenceStep) listParamNames() []string {
	const commonNames = "context files diff diffBase provider model models effort "
	if s.Strategy == governStrategy {
		return strings.Fields("userRequest " + commonNames +
			"userId priority requiresHumanApproval approveAnswer deadline")
	}
	return strings.Fields("question " + commonNames + "repo council advisors fastMode rounds options criteria areas " +
		"failOn confidence majority base staged commit exclude fresh")
}

// IsGoverned reports whether the step's child run is a Governance run.
func (s SequenceStep) IsGoverned() bool { return s.Strategy == governStrategy }

func (s *SequenceStep) normalizeStrategy() (err error) {
	if s.Strategy, err = ParseChoice("strategy", string(s.Strategy), append(Strategies(), governStrategy)); err != nil {
		return err
	}
	// The values cannot be validated until their references are resolved.
	if bytes.Contains(s.Params, []byte(referenceStart)) {
		return s.validateParamNames(s.Template())
	}
	_, err = s.BuildChildRequest(s.Template())
	return err
}

func (s SequenceStep) validateParamNames(params json.RawMessage) error {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(params, &members); err != nil {
		return Invalid("params: %v", err)
	}
	validNames := s.listParamNames()
	//workflowcheck:ignore The keys are sorted.
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if !slices.ContainsFunc(validNames, func(valid string) bool { return strings.EqualFold(valid, name) }) {
			return Invalid("a strategy has no field %q; valid fields: %s", name, strings.Join(validNames, ", "))
		}
	}
	return nil
}

// BuildChildRequest returns the request of a strategy step, given its params with their references filled in.
// It is a *Govern or a *Deliberation.
func (s SequenceStep) BuildChildRequest(params json.RawMessage) (Request, error) {
	var request Request = &Deliberation{Strategy: s.Strategy}
	if s.IsGoverned() {
		request = &Govern{}
	}
	if err := s.validateParamNames(params); err != nil {
		return nil, err
	}
	if err := strictjson.Decode(params, request); err != nil {
		return nil, Invalid("params: %v", err)
	}
	return request, request.Normalize()
}
