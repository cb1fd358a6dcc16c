package starter_test

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const modulePath = "github.com/conclave/conclave"

func listPackages(t *testing.T, args ...string) []string {
	t.Helper()
	var stderr strings.Builder
	command := exec.Command("go", append([]string{"list", "-deps"}, args...)...)
	command.Stderr = &stderr
	output, err := command.Output()
	require.NoError(t, err, stderr.String())
	return strings.Fields(string(output))
}

// The shell parser is exempt: RequestToolApproval needs it to mask the credentials in a command's arguments.
func TestLinksNoParserOrHandler(t *testing.T) {
	forbidden := regexp.MustCompile(`conclave/(internal/(syntax|tools|engine|checks/gate)|` +
		`activities|workflows|worker)\b|esbuild|goja|ariga.io/atlas|kin-openapi|` +
		`go.temporal.io/(server|sdk/worker)`)
	dependencies := listPackages(t, ".")
	require.Contains(t, dependencies, modulePath+"/run")
	for _, dependency := range dependencies {
		if dependency != modulePath+"/internal/tools/spec" {
			assert.NotRegexp(t, forbidden, dependency)
		}
	}
}

func TestPublicAPIHasNoInternalType(t *testing.T) {
	exportFiles := map[string]string{}
	for _, entry := range listPackages(t, "-export", "-f", "{{.ImportPath}}={{urlquery .Export}}", ".") {
		path, file, _ := strings.Cut(entry, "=")
		exportFiles[path], _ = url.QueryUnescape(file)
	}
	loader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(exportFiles[path])
	})
	// Every public type that starter can return is declared in one of these packages.
	for _, name := range []string{"starter", "run"} {
		loaded, err := loader.Import(modulePath + "/" + name)
		require.NoError(t, err)
		require.NotEmpty(t, loaded.Scope().Names())
		for _, identifier := range loaded.Scope().Names() {
			declaration := loaded.Scope().Lookup(identifier)
			if _, isType := declaration.(*types.TypeName); name == "run" && !isType {
				continue
			}
			for _, object := range listExportedObjects(declaration) {
				assert.NotContains(t, object.Type().String(), modulePath+"/internal/", "%s: %s", identifier, object)
			}
		}
	}
}

// listExportedObjects returns an exported declaration with its exported methods, fields and underlying type.
func listExportedObjects(object types.Object) []types.Object {
	if !object.Exported() {
		return nil
	}
	objects := []types.Object{object}
	if _, isType := object.(*types.TypeName); !isType {
		return objects
	}
	for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
		objects = append(objects, method.Obj())
	}
	objects = append(objects, types.NewVar(token.NoPos, nil, object.Name(), types.Unalias(object.Type())))
	if structure, isStruct := object.Type().Underlying().(*types.Struct); isStruct {
		for field := range structure.Fields() {
			objects = append(objects, field)
		}
	} else {
		objects = append(objects, types.NewVar(token.NoPos, nil, object.Name(), object.Type().Underlying()))
	}
	return slices.DeleteFunc(objects, func(member types.Object) bool { return !member.Exported() })
}
