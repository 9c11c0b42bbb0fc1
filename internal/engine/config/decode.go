package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

// A KeyError reports a setting that cannot be used. Common.Where finds its line.
type KeyError struct{ Key, Problem string }

func (e *KeyError) Error() string { return e.Key + ": " + e.Problem }

// Decode fills the tagged fields of a struct from values, for settings that are read only when their feature is used.
// An error is a *KeyError.
func Decode(settings any, values *data.Map) error {
	err := (&loader{opts: values.Copy()}).decode(settings)
	if fault, ok := errors.AsType[*Error](err); ok {
		return &KeyError{fault.Key, strings.TrimPrefix(fault.Problem, fault.Key+": ")}
	}
	return err
}

// decode fills the tagged fields of a struct, and adds defaults and resolved paths to the options.
func (l *loader) decode(settings any) error {
	dest := reflect.ValueOf(settings).Elem()
	for _, field := range reflect.VisibleFields(dest.Type()) {
		key, ok := field.Tag.Lookup("key")
		if !ok {
			continue
		}
		l.declared = append(l.declared, key)
		isPath := field.Tag.Get("path") == "rooted"
		v := l.opts.Value(key)
		if text, ok := field.Tag.Lookup("default"); ok && (v == nil || (isPath && v == "")) {
			v = defaultValue(strings.ReplaceAll(strings.ReplaceAll(text, "{role}", l.role), "{conf}", confFolder))
			l.opts.Set(key, v)
		}
		if v == nil {
			continue
		}
		setting := dest.FieldByIndex(field.Index)
		if err := assign(setting, field.Tag, v); err != nil {
			return l.badKey(key, err.Error())
		}
		if isPath {
			setting.SetString(underRoot(data.Str(l.opts.Value("root_dir")), setting.String()))
			l.opts.Set(key, setting.String())
		}
	}
	return nil
}

func defaultValue(text string) data.Value {
	v, err := yaml.Load([]byte(text))
	if err != nil {
		panic(fmt.Sprintf("config: default %q: %v", text, err))
	}
	return v
}

func assignTo(dest any, v data.Value) error { return data.Assign(reflect.ValueOf(dest).Elem(), v) }

// assign stores v in setting, and enforces the limits in its tag.
func assign(setting reflect.Value, tag reflect.StructTag, v data.Value) error {
	if err := data.Assign(setting, v); err != nil {
		return err
	}
	if words := strings.Fields(tag.Get("oneof")); len(words) > 0 {
		setting.SetString(strings.ToLower(setting.String()))
		if !slices.Contains(words, setting.String()) {
			return fmt.Errorf("got %q, want one of %s", data.Str(v), strings.Join(words, ", "))
		}
	}
	number, _ := strconv.ParseFloat(strings.TrimSpace(data.Str(v)), 64)
	if limit, err := strconv.ParseFloat(tag.Get("min"), 64); err == nil && number < limit {
		return fmt.Errorf("got %s, want at least %s", data.Str(v), tag.Get("min"))
	}
	if limit, err := strconv.ParseFloat(tag.Get("max"), 64); err == nil && number > limit {
		return fmt.Errorf("got %s, want at most %s", data.Str(v), tag.Get("max"))
	}
	if unit, err := time.ParseDuration(tag.Get("unit")); err == nil {
		setting.SetInt(setting.Int() * int64(unit/time.Second))
	}
	return nil
}

// underRoot places path below root, unless it is there already, names a drive or is a URL such as file:///dev/log.
func underRoot(root, path string) string {
	if path == "" || strings.Contains(path, "://") {
		return path
	}
	if clean := filepath.Clean(path); clean == root || filepath.VolumeName(clean) != "" || strings.HasPrefix(clean, root+"/") {
		return clean
	}
	return filepath.Join(root, path)
}
