package attachments_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/attachments"
	"github.com/conclave/conclave/run"
)

const token = "ghp_" + "R8x2mQ7vLp4Zk9Tn3Wc6Yb1Hd5Fg0JsAeUiO"

// visitStrings calls visit on each string below value. It gives each empty slice and nil pointer an element.
func visitStrings(t *testing.T, value reflect.Value, name string, visit func(name string, value reflect.Value)) {
	switch value.Kind() {
	case reflect.String:
		visit(name, value)
	case reflect.Pointer:
		if value.IsNil() {
			value.Set(reflect.New(value.Type().Elem()))
		}
		visitStrings(t, value.Elem(), name, visit)
	case reflect.Slice:
		if value.Len() == 0 {
			value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		}
		visitStrings(t, value.Index(0), name, visit)
	case reflect.Struct:
		for field, fieldValue := range value.Fields() {
			if field.IsExported() {
				visitStrings(t, fieldValue, value.Type().Name()+"."+field.Name, visit)
			}
		}
	case reflect.Map, reflect.Interface, reflect.Array:
		t.Errorf("%s has kind %s, which Masker does not traverse", name, value.Kind())
	}
}

func TestMaskerCoversEveryStringField(t *testing.T) {
	// Load consumes Material.Files, and the pipeline planner checks SequenceStep.Approval. The rest are not free text.
	exemptFields := []string{
		"Material.Files", "SequenceStep.Approval", "Common.ProjectPath", "Common.SettingsID", "Common.Resumes",
		"Govern.Signature", "ParentText.Ref", "Staged.GitDir", "Change.Blob", "Change.Before",
	}
	for _, requestType := range []reflect.Type{
		reflect.TypeFor[run.Deliberation](), reflect.TypeFor[run.Govern](),
		reflect.TypeFor[run.CheckRequest](), reflect.TypeFor[run.SequenceRequest](),
	} {
		var fieldNames []string
		visitStrings(t, reflect.New(requestType), "", func(name string, _ reflect.Value) {
			fieldNames = append(fieldNames, name)
		})
		require.NotEmpty(t, fieldNames)
		for _, fieldName := range fieldNames {
			value := reflect.New(requestType)
			visitStrings(t, value, "", func(name string, field reflect.Value) {
				if name == fieldName {
					field.SetString("see " + token)
				}
			})
			request, isRequest := reflect.TypeAssert[run.Request](value)
			require.True(t, isRequest)
			var masker attachments.Masker
			masker.MaskRequest(request)
			if err := masker.CheckIdentifiers(request); err != nil {
				assert.NotContains(t, err.Error(), token)
				continue
			}
			assert.NotContains(t, strings.Join(masker.Warnings, " "), token, fieldName)
			visitStrings(t, value, "", func(name string, field reflect.Value) {
				if !slices.Contains(exemptFields, name) {
					assert.NotContains(t, field.String(), token, "%s of %s is neither masked nor refused", name,
						requestType)
				}
			})
		}
	}
}

func TestMaskerKeepsCallerSlices(t *testing.T) {
	areas := []string{token}
	original := []run.Attachment{{Name: strings.Repeat("d/", 90) + token, Text: token}}
	request := run.Deliberation{Areas: areas, Material: run.Material{Attachments: original}}
	var masker attachments.Masker
	masker.MaskDeliberation(&request)

	assert.Equal(t, token, areas[0])
	assert.Equal(t, token, original[0].Text)
	assert.NotContains(t, request.Attachments[0].Name, token[:10], "the name is masked before it is truncated")
	assert.Contains(t, masker.Warnings, "Masked 1 secret in an area.")
}
