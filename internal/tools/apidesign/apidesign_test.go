package apidesign_test

import (
	"fmt"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/tools/apidesign"
	gt "github.com/conclave/conclave/internal/tools/generate/generatetest"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/internal/workspace"
)

func callTool(t testing.TB, tool string, env toolkit.Env, args gt.Args) (apidesign.Result, error) {
	return gt.CallTool[apidesign.Result](t, apidesign.Server(), tool, env, args)
}

func loadSpec(t *testing.T, spec []byte) *openapi3.T {
	doc, err := openapi3.NewLoader().LoadFromData(spec)
	require.NoError(t, err)
	require.NoError(t, doc.Validate(t.Context()))
	return doc
}

func TestDesignRESTAPI(t *testing.T) {
	result, err := callTool(t, "design_rest_api", toolkit.Env{}, gt.Args{
		"resources": []string{"users", "orderItems", "categories", "status", "addresses", "Problems", "categorías",
			"用户"},
		"config": gt.Args{"name": "Shop", "auth": gt.Args{"type": "jwt"}, "resources": []string{"users"}},
	})
	require.NoError(t, err)
	assert.Len(t, result.Endpoints, 48)
	assert.Equal(t, []string{"valid OpenAPI 3"}, result.Checks)
	doc := loadSpec(t, result.Spec)
	for _, name := range []string{"User", "OrderItem", "Category", "Status", "Address", "Problem"} {
		assert.Contains(t, doc.Components.Schemas, name)
	}
	create := doc.Paths.Value("/order-items").Post
	assert.Equal(t, "createOrderItem", create.OperationID)
	assert.NotNil(t, create.Responses.Value("201"))
	assert.NotNil(t, create.Responses.Value("401"))
}

func TestCustomEndpointsMergeWithResources(t *testing.T) {
	env := gt.NewProject(t, nil)
	summary := "Fetch: \"one\"\n- user"
	args := gt.Args{
		"config": gt.Args{"name": "Shop", "version": "2.0", "resources": []string{"users"}},
		"endpoints": []gt.Args{
			{"method": "get", "path": "/users/:userId", "summary": summary},
			{"method": "POST", "path": "a-b"}, {"method": "POST", "path": "/a/b"},
		},
		"outputPath": "api/openapi.yaml",
	}
	result, err := callTool(t, "generate_openapi", env, args)
	require.NoError(t, err)
	doc := loadSpec(t, []byte(gt.ReadFiles(t, env)[result.Written]))
	assert.Equal(t, "2.0", doc.Info.Version)
	assert.Equal(t, summary, doc.Paths.Value("/users/{userId}").Get.Summary)
	assert.NotNil(t, doc.Paths.Value("/users/{userId}").Delete)
	assert.Equal(t, 4, doc.Paths.Len())

	_, err = callTool(t, "generate_openapi", env, args)
	assert.ErrorIs(t, err, workspace.ErrExists)
	args["outputPath"] = "../openapi.json"
	_, err = callTool(t, "generate_openapi", env, args)
	assert.ErrorIs(t, err, workspace.ErrOutsideProject)
}

func TestInvalidArguments(t *testing.T) {
	get := func(paths ...string) gt.Args {
		var endpoints []gt.Args
		for _, path := range paths {
			endpoints = append(endpoints, gt.Args{"method": "GET", "path": path})
		}
		return gt.Args{"endpoints": endpoints}
	}
	for expected, args := range map[string]gt.Args{
		"at least one":       {},
		"invalid resource":   {"config": gt.Args{"resources": []string{"  "}}},
		"duplicate resource": {"config": gt.Args{"resources": []string{"user", "Users"}}},
		"only REST":          {"config": gt.Args{"style": "GraphQL"}},
		"exceeds the limit":  {"config": gt.Args{"resources": make([]string, 1001)}},
		`"FETCH"`:            {"endpoints": []gt.Args{{"method": "fetch", "path": "/a"}}},
		"no host, query":     get("/a?b=1"),
		"invalid path":       get("/a/{id"),
		"duplicate endpoint": get("/a/{x}", "/a/{y}"),
		"invalid OpenAPI 3":  get("/a/{id}/b/{id}"),
	} {
		_, err := callTool(t, "generate_openapi", toolkit.Env{}, args)
		assert.ErrorIs(t, err, toolkit.ErrInvalidArguments, expected)
		assert.ErrorContains(t, err, expected)
	}
}

func BenchmarkTools(b *testing.B) {
	for _, size := range []int{5, 50, 500} {
		var resources []string
		var endpoints []gt.Args
		for i := range size {
			resources = append(resources, fmt.Sprintf("kind%d items", i))
			endpoints = append(endpoints, gt.Args{"method": "POST", "path": fmt.Sprintf("/jobs%d/{id}", i)})
		}
		for tool, args := range map[string]gt.Args{"design_rest_api": {"resources": resources},
			"generate_openapi": {"endpoints": endpoints}} {
			b.Run(fmt.Sprint(tool, "/", size), func(b *testing.B) {
				for b.Loop() {
					_, err := callTool(b, tool, toolkit.Env{}, args)
					require.NoError(b, err)
				}
			})
		}
	}
}
