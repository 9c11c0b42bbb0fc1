package filters

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/render/serializer"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

func formatFilters() []definition {
	return []definition{
		define("json(value, sort_keys=True, indent=None)", toJSON),
		define("tojson(val, indent=None, **options)", toHTMLSafeJSON),
		define("yaml(value, flow_style=True)", toYAML),
		define("dict_to_sls_yaml_params(value, flow_style=False)", toStateArguments),
		define("yaml_dquote(text)", func(v data.Value) string { return yaml.DoubleQuote(data.Str(v)) }),
		define("yaml_squote(text)", func(v data.Value) string { return singleQuote(data.Str(v)) }),
		define("yaml_encode(data)", toYAMLScalar),
		define("python(value)", toPython),
		define("xml(value)", toXML),
		define("load_yaml(value)", loadYAML),
		define("load_json(value)", loadJSON),
		define("load_text(value)", func(v data.Value) data.Value { return v }),
	}
}

func toJSON(v data.Value, sortKeys bool, indent data.Value) (jinja.Markup, error) {
	text, err := serializer.JSON(v, data.MapOf("sort_keys", sortKeys, "indent", indent))
	return jinja.Markup(text), err
}

func toHTMLSafeJSON(v, indent, options data.Value) (string, error) {
	all := data.MapOf("ensure_ascii", true, "indent", indent)
	all.Update(options.(*data.Map))
	text, err := serializer.JSON(v, all)
	for _, r := range "<>&'" {
		if strings.ContainsRune(text, r) {
			text = strings.ReplaceAll(text, string(r), fmt.Sprintf(`\u%04x`, r))
		}
	}
	return text, err
}

func toYAML(c *jinja.Context, v live, flow data.Value) (jinja.Markup, error) {
	if jinja.IsUndefined(v) { // Salt lets this one filter take an undefined, and trees lean on that.
		return "NULL", nil
	}
	plain, err := c.Plain(v)
	if err != nil {
		return "", err
	}
	text, err := serializer.YAML(plain, yaml.DumpOptions{Flow: serializer.Flow(flow), Anchors: true})
	return jinja.Markup(text), err
}

func toStateArguments(c *jinja.Context, m *data.Map, flow data.Value) (jinja.Markup, error) {
	arguments := &data.List{}
	for key, value := range m.All() {
		arguments.Items = append(arguments.Items, data.MapOf(key, value))
	}
	return toYAML(c, arguments, flow)
}

// singleQuote adds a newline to each run of them, since YAML reads the first as a space.
func singleQuote(text string) string {
	var quoted strings.Builder
	for i, r := range text {
		if r == '\'' || (r == '\n' && (i == 0 || text[i-1] != '\n')) {
			quoted.WriteRune(r)
		}
		quoted.WriteRune(r)
	}
	return "'" + quoted.String() + "'"
}

func toYAMLScalar(v data.Value) (string, error) {
	switch v := v.(type) {
	case string:
		return yaml.DoubleQuote(v), nil
	case []byte:
		return base64.StdEncoding.EncodeToString(v) + "\n", nil
	case *data.List, data.Tuple, *data.Map:
		return "", misusef("got %s, want a scalar; the yaml and json filters take anything", data.TypeName(v))
	}
	return serializer.YAML(v, yaml.DumpOptions{})
}

func toPython(c *jinja.Context, v live) (jinja.Markup, error) {
	printed, err := jinja.Filter("pprint")(c, jinja.Args{Pos: []jinja.Value{v}})
	text, _ := printed.(string)
	return jinja.Markup(text), err
}

func loadYAML(c *jinja.Context, text string) (data.Value, error) {
	v, err := c.Host.(Host).LoadYAML(text)
	if bad, ok := errors.AsType[*yaml.Error](err); ok {
		return nil, &jinja.TextError{Format: "YAML", Line: bad.Line, Problem: bad.Problem}
	}
	return v, err
}

func loadJSON(text string) (data.Value, error) {
	v, err := data.ParseJSON([]byte(text))
	if bad, ok := errors.AsType[*data.JSONError](err); ok {
		return nil, &jinja.TextError{Format: "JSON", Line: bad.Line, Problem: bad.Problem}
	}
	return v, err
}
