package httpapi

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// The integration tests then send every route in the document a key without rights.
func TestEveryRouteOfTheRouterIsDocumentedWithItsRule(t *testing.T) {
	var a API
	router := a.Router()
	var document struct {
		Paths map[string]map[string]struct {
			Summary, Description string
			Security             *[]struct{}
		}
		Components struct{ Schemas map[string]json.RawMessage }
	}
	require.NoError(t, json.Unmarshal(a.document(), &document))

	var keyless []string
	visit := func(method, path string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		operation, documented := document.Paths[path][strings.ToLower(method)]
		require.True(t, documented, "%s %s is served outside the route table", method, path)
		require.NotEmpty(t, operation.Summary, path)
		require.Regexp(t, `^Needs \w`, operation.Description, path)
		if operation.Security != nil {
			keyless = append(keyless, path)
		}
		delete(document.Paths[path], strings.ToLower(method))
		return nil
	}
	require.NoError(t, chi.Walk(router, visit))
	for path, unserved := range document.Paths {
		require.Empty(t, unserved, path)
	}
	require.ElementsMatch(t, []string{api.RouteHealth, api.RouteOpenAPI}, keyless)
	for _, reference := range regexp.MustCompile(`#/components/schemas/(\w+)`).FindAllSubmatch(a.document(), -1) {
		require.Contains(t, document.Components.Schemas, string(reference[1]))
	}
}
