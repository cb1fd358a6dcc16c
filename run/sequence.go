package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/privacy"
	"github.com/conclave/conclave/internal/text"
)

// MaxSteps is the maximum number of steps in a sequence.
const MaxSteps = 100

// SequenceRequest runs a graph of steps.
type SequenceRequest struct {
	// Name is the result's "workflow". The default is "custom".
	Name  string         `json:"name,omitempty"`
	Steps []SequenceStep `json:"steps"`
	Scope
	Common
}

// Kind implements Request.
func (*SequenceRequest) Kind() Kind { return Sequence }

// Title implements Request.
//
//workflowcheck:ignore The detector is a pure function; it only builds its patterns lazily.
func (r *SequenceRequest) Title() string {
	names := make([]string, len(r.Steps))
	for i, step := range r.Steps {
		names[i] = step.Name
	}
	const maxScannedLength = 4 << 10
	title := text.TruncateLine(cmp.Or(r.Name, strings.Join(names, ", ")), maxScannedLength)
	return text.TruncateLine(privacy.RedactIdentifiers(title), maxTitleLength)
}

// Normalize implements Request.
func (r *SequenceRequest) Normalize() error {
	if _, err := NormalizeSteps(r.Steps); err != nil {
		return err
	}
	return cmp.Or(r.Validate(), r.validateScope())
}

// NormalizeSteps validates a graph, and adds to each step's DependsOn the steps that it references. On
// error it also returns the index of the invalid step.
func NormalizeSteps(steps []SequenceStep) (stepIndex int, err error) {
	if len(steps) == 0 || len(steps) > MaxSteps {
		return 0, Invalid("steps: expected 1 to %d entries, got %d", MaxSteps, len(steps))
	}
	indexByName, size := map[string]int{}, 0
	for i, step := range steps {
		if strings.TrimSpace(step.Name) == "" || len(step.Name) > maxStepNameBytes {
			return i, Invalid("step %d requires a name of at most %d bytes", i+1, maxStepNameBytes)
		}
		if _, isDuplicate := indexByName[step.Name]; isDuplicate {
			return i, Invalid("duplicate step name %q", step.Name)
		}
		// Temporal escapes the params after the starter has accepted them, and the workflow checks them again.
		if size += len(UnescapeJSON(step.Template())) + len(step.If) + len(step.ForEach); size > MaxInputBytes {
			return i, Invalid("the steps' params are too large: the limit is 1 MiB in all; " +
				"pass a file's path instead of its text")
		}
		indexByName[step.Name] = i
	}
	for i := range steps {
		if err := steps[i].resolveDependencies(indexByName); err != nil {
			return i, fmt.Errorf("step %q: %w", steps[i].Name, err)
		}
	}
	acyclic := map[string]bool{}
	for _, step := range steps {
		if cycle := findCycle(steps, indexByName, acyclic, []string{step.Name}); cycle != nil {
			return indexByName[cycle[0]],
				Invalid("these steps depend on each other in a cycle: %s", strings.Join(cycle, " -> "))
		}
	}
	return 0, nil
}

func (s *SequenceStep) resolveDependencies(indexByName map[string]int) error {
	if err := s.normalize(); err != nil {
		return err
	}
	references, err := s.ListReferences()
	if err != nil {
		return err
	}
	if s.ForEach == "" && slices.ContainsFunc(references, func(r Reference) bool { return r.Root == RootItem }) {
		return Invalid("${{ item }} requires forEach")
	}
	sources, _ := s.Sources() // Its references are valid.
	s.DependsOn = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.DependsOn, sources))))
	for _, name := range s.DependsOn {
		if _, known := indexByName[name]; !known {
			return Invalid("depends on unknown step %q", text.TruncateLine(name, maxStepNameBytes))
		}
	}
	return nil
}

// findCycle does a depth-first search from the last step of path.
func findCycle(steps []SequenceStep, indexByName map[string]int, acyclic map[string]bool, path []string) []string {
	name := path[len(path)-1]
	if start := slices.Index(path, name); start < len(path)-1 {
		return path[start:]
	}
	if acyclic[name] {
		return nil
	}
	for _, next := range steps[indexByName[name]].DependsOn {
		if cycle := findCycle(steps, indexByName, acyclic, append(path, next)); cycle != nil {
			return cycle
		}
	}
	acyclic[name] = true
	return nil
}
