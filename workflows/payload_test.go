package workflows_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	sdk "go.temporal.io/sdk/worker"

	"github.com/conclave/conclave/internal/privacy"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/worker"
	"github.com/conclave/conclave/workflows/internal/execution"
)

var updateGolden = flag.Bool("update", false, "add new payload keys to "+payloadKeysPath)

const payloadKeysPath = "testdata/payload_keys.txt"

// storedTypes holds the types in a history that no activity's signature has, under labels that do not follow renames.
var storedTypes = map[string]any{
	"input/Deliberation": run.Deliberation{}, "input/Governance": run.Govern{},
	"input/Check": run.CheckRequest{}, "input/Sequence": run.SequenceRequest{},
	"input/Calibration": run.CalibrationRequest{}, "input/CalibrationBatch": payload.CalibrationBatch{},
	"input/ToolApproval": run.ToolApprovalRequest{},

	"envelope": run.Envelope{}, "memo": run.Summary{},
	"result/Council": run.CouncilResult{}, "result/Debate": run.DebateResult{},
	"result/Brainstorm": run.BrainstormResult{},
	"result/Evaluate":   run.EvaluateResult{}, "result/SpecReview": run.SpecReviewResult{},
	"result/Governance": run.GovernanceResult{}, "result/Pipeline": run.PipelineResult{},
	"result/Vote": run.VoteResult{}, "result/CodeReview": run.CodeReviewResult{},
	"result/Calibration": run.CalibrationReport{}, "result/CalibrationBatch": payload.CalibrationBatchResult{},
	"result/ToolApproval": run.ToolApprovalResult{},

	"signal/review": run.Decision{}, "signal/answers": run.Answer{},
	"signal/childLacksSettings": payload.SettingsMissingSignal{},
	"marker/trigger":            execution.ReviewTrigger{}, "marker/dispatch": payload.DispatchResult{},
	"text/decision": execution.RecordedDecision{}, "text/placeholders": privacy.Placeholders{},

	"Ask/heartbeat": payload.Progress{},
}

// keyCollector collects the keys of each registered activity's arguments and result.
type keyCollector struct {
	sdk.ActivityRegistry
	t    *testing.T
	keys map[string]bool
}

func (c keyCollector) RegisterActivityWithOptions(implementation any, options activity.RegisterOptions) {
	signature := reflect.TypeOf(implementation)
	for i := 1; i < signature.NumIn(); i++ {
		label := options.Name + "/input"
		if i < signature.NumIn()-1 {
			label += fmt.Sprint(i)
		}
		collectKeys(c.t, c.keys, label, signature.In(i))
	}
	if signature.NumOut() > 1 {
		collectKeys(c.t, c.keys, options.Name+"/result", signature.Out(0))
	}
}

// collectKeys adds the JSON path and kind of each field of valueType, and reports fields without a tag.
func collectKeys(t *testing.T, keys map[string]bool, path string, valueType reflect.Type) {
	if valueType.Implements(reflect.TypeFor[json.Marshaler]()) {
		keys[path+" custom"] = true
		return
	}
	switch kind := valueType.Kind(); kind {
	case reflect.Pointer:
		collectKeys(t, keys, path, valueType.Elem())
	case reflect.Slice, reflect.Array:
		collectKeys(t, keys, path+"[]", valueType.Elem())
	case reflect.Map:
		collectKeys(t, keys, path+".*", valueType.Elem())
	case reflect.Struct:
		for field := range valueType.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			switch {
			case field.Type.Kind() == reflect.Slice && field.Type.Elem() == valueType:
				keys[path+"."+name+" recursive"] = true
			case field.Anonymous && name == "":
				collectKeys(t, keys, path, field.Type)
			case field.IsExported() && name != "-":
				assert.NotEmpty(t, name, "%s.%s is stored, so it needs a json tag", valueType, field.Name)
				collectKeys(t, keys, path+"."+name, field.Type)
			}
		}
	default:
		keys[path+" "+kind.String()] = true
	}
}

// A removed or renamed key would be lost from the runs that earlier releases stored.
func TestPayloadKeyCompatibility(t *testing.T) {
	keys := map[string]bool{}
	for label, value := range storedTypes {
		collectKeys(t, keys, label, reflect.TypeOf(value))
	}
	worker.RegisterActivities(keyCollector{t: t, keys: keys}, nil, nil)
	golden, err := os.ReadFile(payloadKeysPath)
	require.NoError(t, err)
	for line := range strings.Lines(string(golden)) {
		assert.True(t, keys[strings.TrimSpace(line)], "stored key was removed or changed: %s", line)
	}
	if *updateGolden && !t.Failed() {
		content := strings.Join(slices.Sorted(maps.Keys(keys)), "\n") + "\n"
		require.NoError(t, os.WriteFile(payloadKeysPath, []byte(content), 0o644))
	}
}
