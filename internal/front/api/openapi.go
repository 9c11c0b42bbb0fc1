package api

import (
	"cmp"
	_ "embed" // for description
	"net/http"
	"regexp"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/version"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

// description has the bodies and replies of operations, by method and default path.
// The table of routes supplies the rest, so a route cannot be left out.
//
//go:embed openapi.yaml
var description []byte

//go:embed brine.yaml
var brineDescription []byte

func (s *Server) describe(r *request) error {
	loaded, err := yaml.Load(description)
	added, addedErr := yaml.Load(brineDescription)
	if err = cmp.Or(err, addedErr); err != nil {
		return err
	}
	document, paths := loaded.(*data.Map), &data.Map{}
	data.MergeInto(document, added.(*data.Map), false)
	details := take(document, "operations").(*data.Map)
	parameter := regexp.MustCompile(`\{(\w+)\}`)
	for _, route := range s.routes() {
		operation := data.MapOf("summary", route.summary, "responses", data.MapOf(
			"200", data.MapOf("description", "Success"), "default", data.MapOf("$ref", "#/components/responses/Error")))
		if route.open {
			operation.Set("security", &data.List{})
		}
		parameters := &data.List{}
		for _, name := range parameter.FindAllStringSubmatch(openAPIPath(route.path), -1) {
			parameters.Items = append(parameters.Items, data.MapOf("name", name[1], "in", "path", "required", true, "schema", data.MapOf("type", "string")))
		}
		operation.Set("parameters", parameters)
		if detail, ok := details.Value(route.method + " " + openAPIPath(route.path)).(*data.Map); ok {
			data.MergeInto(operation, detail, true)
		}
		data.MergeInto(paths, data.MapOf(openAPIPath(s.placed(route.path)), data.MapOf(strings.ToLower(route.method), operation)), false)
	}
	data.MergeInto(document, data.MapOf("info", data.MapOf("version", version.Brine),
		"servers", data.ListOf(data.MapOf("url", cmp.Or(s.cfg.RootPrefix, "/"))), "paths", paths), false)
	return r.send(http.StatusOK, document)
}

func openAPIPath(pattern string) string { return strings.ReplaceAll(pattern, "...}", "}") }
