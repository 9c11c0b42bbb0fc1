// Package serializer writes and reads values in the formats, and with the options, of Salt's serializers.
package serializer

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

// maxIndent keeps an indent from being a way to fill memory.
const maxIndent = 64

// Serialize writes v in a format: bytes for msgpack, and text for the rest.
func Serialize(format string, v data.Value, options *data.Map) (data.Value, error) {
	switch format {
	case "json":
		return JSON(v, options)
	case "yaml":
		return yamlWithOptions(v, options)
	case "msgpack":
		if err := assign(options, nil); err != nil {
			return nil, err
		}
		return data.Pack(v)
	case "toml":
		return toml(v, options)
	case "configparser":
		return configParser(v, options)
	case "keyvalue":
		return writeKeyValue(v, options)
	}
	return nil, unknown(format)
}

// Deserialize reads what Serialize writes.
func Deserialize(format string, text []byte) (data.Value, error) {
	return DeserializeWith(format, text, nil)
}

// DeserializeWith is Deserialize with options, which only keyvalue has.
func DeserializeWith(format string, text []byte, options *data.Map) (data.Value, error) {
	if format == "keyvalue" {
		return readKeyValue(string(text), options)
	} else if err := assign(options, nil); err != nil {
		return nil, err
	}
	switch format {
	case "configparser":
		return readConfigParser(string(text))
	case "toml":
		return nil, errors.New("Brine writes toml, but cannot read it") //nolint:staticcheck // It is a name.
	case "json":
		return data.ParseJSON(text)
	case "yaml":
		v, err := yaml.LoadWithOctals(text)
		return data.Unordered(v), err
	case "msgpack":
		return data.Unpack(text)
	}
	return nil, unknown(format)
}

func unknown(format string) error {
	return fmt.Errorf("serializer %q is not available; Brine has json, yaml, toml, configparser, keyvalue and msgpack", format)
}

// JSON writes v with the keyword arguments of Python's json.dumps.
func JSON(v data.Value, options *data.Map) (string, error) {
	var o data.JSONOptions
	var separators []string
	err := assign(options, map[string]any{
		"indent": &o.Indent, "sort_keys": &o.SortKeys, "ensure_ascii": &o.EnsureASCII, "separators": &separators,
	})
	switch {
	case err != nil:
		return "", err
	case o.Indent != nil && *o.Indent > maxIndent:
		return "", fmt.Errorf("indent is over %d", maxIndent)
	case len(separators) == 2:
		o.ItemSeparator, o.KeySeparator = separators[0], separators[1]
	case separators != nil:
		return "", errors.New("separators must be a pair: one for items, and one for keys")
	}
	text, err := data.JSON(v, o)
	return string(text), err
}

// Flow reads PyYAML's default_flow_style.
func Flow(style data.Value) yaml.Flow {
	switch {
	case style == nil:
		return yaml.FlowAuto
	case data.Truthy(style):
		return yaml.FlowAlways
	}
	return yaml.FlowNever
}

// YAML writes v with no final newline, so that it can stand inside another document.
func YAML(v data.Value, o yaml.DumpOptions) (string, error) {
	text, err := yaml.Dump(v, o)
	return strings.TrimSuffix(text, "\n"), err
}

func yamlWithOptions(v data.Value, options *data.Map) (string, error) {
	var o yaml.DumpOptions
	var style data.Value
	var unicode, explicitStart bool
	if err := assign(options, map[string]any{
		"default_flow_style": &style, "indent": &o.Indent, "width": &o.Width,
		"allow_unicode": &unicode, "explicit_start": &explicitStart, "sort_keys": &o.SortKeys,
	}); err != nil {
		return "", err
	}
	o.Flow, o.ASCII = Flow(style), !unicode
	text, err := YAML(v, o)
	if explicitStart {
		text = "---\n" + text
	}
	return text, err
}

// assign stores each option in the variable that has its name.
func assign(options *data.Map, variables map[string]any) error {
	for name, value := range options.All() {
		variable, ok := variables[data.Str(name)]
		if !ok {
			return fmt.Errorf("unknown option %s", data.Repr(name))
		}
		if err := data.Assign(reflect.ValueOf(variable).Elem(), value); err != nil {
			return fmt.Errorf("option %s: %w", data.Repr(name), err)
		}
	}
	return nil
}
