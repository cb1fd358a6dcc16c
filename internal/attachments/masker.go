package attachments

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

const maxNameLength = 200

// Masker masks secrets, and records a warning for each field that contained one.
type Masker struct {
	// Keys are masked even where no rule would recognise them.
	Keys     []string
	Warnings []string
}

// MaskText masks content in place. location names the field in the warning.
func (k *Masker) MaskText(location string, content *string) {
	if *content == "" {
		return
	}
	masked, count := secrets.Mask(strings.ToValidUTF8(*content, "\uFFFD"), k.Keys...)
	*content = masked
	if count > 0 {
		k.Warnings = append(k.Warnings, fmt.Sprintf("Masked %s in %s.", text.Pluralize(count, "secret"), location))
	}
}

// MaskMaterial masks the context and attachments in place, and moves the warnings of Load and Extract to k.Warnings.
func (k *Masker) MaskMaterial(m *run.Material) {
	k.MaskText("the context", &m.Context)
	k.MaskText("the diff base", &m.DiffBase)
	warnings := slices.Clone(m.LoadWarnings)
	m.Attachments, m.LoadWarnings = slices.Clone(m.Attachments), nil
	for i := range m.Attachments {
		attachment := &m.Attachments[i]
		// Truncation comes second: it could cut a secret so that no rule matches the rest.
		k.MaskText("a file name", &attachment.Name)
		attachment.Name = text.TruncateLine(attachment.Name, maxNameLength)
		k.MaskText(attachment.Name, &attachment.Text)
		if attachment.Warning != "" {
			warnings, attachment.Warning = append(warnings, attachment.Warning), ""
		}
	}
	for _, warning := range warnings {
		masked, _ := secrets.Mask(warning, k.Keys...)
		k.Warnings = append(k.Warnings, masked)
	}
}

// MaskDeliberation masks every free text of a request in place.
func (k *Masker) MaskDeliberation(d *run.Deliberation) { k.MaskRequest(d) }

// MaskGovern masks every free text of a request in place.
func (k *Masker) MaskGovern(g *run.Govern) { k.MaskRequest(g) }

// MaskRequest masks every string of a request in place, so that a new field is covered by default.
// The exceptions are the fields of getFieldPolicy. Slices are copied, since the caller may share them.
func (k *Masker) MaskRequest(request run.Request) {
	k.maskValue(reflect.ValueOf(request).Elem(), "")
}

func (k *Masker) maskValue(value reflect.Value, label string) {
	switch value.Kind() {
	case reflect.String:
		content := value.String()
		k.MaskText(label, &content)
		value.SetString(content)
	case reflect.Slice:
		if value.Len() == 0 {
			return
		}
		value.Set(reflect.AppendSlice(reflect.MakeSlice(value.Type(), 0, value.Len()), value))
		for i := range value.Len() {
			k.maskValue(value.Index(i), label)
		}
	case reflect.Pointer:
		if !value.IsNil() {
			copied := reflect.New(value.Type().Elem())
			copied.Elem().Set(value.Elem())
			k.maskValue(copied.Elem(), label)
			value.Set(copied)
		}
	case reflect.Struct:
		if material, isMaterial := reflect.TypeAssert[*run.Material](value.Addr()); isMaterial {
			k.MaskMaterial(material)
			return
		}
		for field, fieldValue := range value.Fields() {
			if field.IsExported() && getFieldPolicy(value.Type(), field.Name) == policyMask {
				k.maskValue(fieldValue, cmp.Or(label, getFieldLabel(field)))
			}
		}
	}
}

func getFieldLabel(field reflect.StructField) string {
	switch field.Name {
	case "Question":
		return "the question"
	case "UserRequest":
		return "the request"
	case "Options":
		return "an option"
	case "Criteria":
		return "a criterion"
	case "Areas":
		return "an area"
	case "UserID":
		return "the user id"
	}
	if field.Anonymous {
		return ""
	}
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return "the field " + name
}

type fieldPolicy int

const (
	policyMask fieldPolicy = iota
	// policyRefuse is for identifiers, which masking would break. CheckIdentifiers refuses a secret in one.
	policyRefuse
	// policyKeep is for values that are not free text, or that are checked elsewhere.
	policyKeep
)

func getFieldPolicy(owner reflect.Type, fieldName string) fieldPolicy {
	switch owner.Name() + "." + fieldName {
	case "Common.ID", "Scope.Files", "Change.Path", "SequenceStep.Name", "SequenceStep.DependsOn":
		return policyRefuse
	// Conclave or git generates these.
	case "Common.SettingsID", "Common.Resumes", "Govern.Signature", "ParentText.Ref", "Change.Blob", "Change.Before":
		return policyKeep
	// Workers open these directories, and no model is sent them.
	case "Common.ProjectPath", "Staged.GitDir":
		return policyKeep
	// The pipeline planner refuses a secret in a step's template.
	case "SequenceStep.Params", "SequenceStep.Approval":
		return policyKeep
	}
	return policyMask
}

// CheckIdentifiers refuses a secret in a run id, a step name or the path of a file to check.
func (k *Masker) CheckIdentifiers(request run.Request) error {
	identifiers := collectIdentifiers(reflect.ValueOf(request), false, nil)
	if len(identifiers) == 0 {
		return nil
	}
	masked, count := secrets.Mask(strings.Join(identifiers, "\n"), k.Keys...)
	if count == 0 {
		return nil
	}
	for line := range strings.Lines(masked) {
		if len(secrets.FindMasks(line)) > 0 {
			masked = strings.TrimSpace(line)
			break
		}
	}
	return run.Invalid("the name %q contains a secret, which the run's history would store; rename it", masked)
}

func collectIdentifiers(value reflect.Value, isIdentifier bool, identifiers []string) []string {
	switch value.Kind() {
	case reflect.String:
		if isIdentifier && value.Len() > 0 {
			return append(identifiers, value.String())
		}
	case reflect.Pointer:
		return collectIdentifiers(value.Elem(), isIdentifier, identifiers)
	case reflect.Slice:
		for i := range value.Len() {
			identifiers = collectIdentifiers(value.Index(i), isIdentifier, identifiers)
		}
	case reflect.Struct:
		for field, fieldValue := range value.Fields() {
			if policy := getFieldPolicy(value.Type(), field.Name); policy != policyKeep {
				identifiers = collectIdentifiers(fieldValue, policy == policyRefuse, identifiers)
			}
		}
	}
	return identifiers
}
