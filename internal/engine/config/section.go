package config

import (
	"errors"
	"reflect"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A KeyError reports a setting that cannot be used. Common.Where finds its line.
type KeyError struct{ Key, Problem string }

func (e *KeyError) Error() string { return e.Key + ": " + e.Problem }

// Decode fills the tagged fields of a struct from values, for settings that are read only when their feature is used.
// An error is a *KeyError.
func Decode(settings any, values *data.Map) error {
	dest := reflect.ValueOf(settings).Elem()
	for _, field := range reflect.VisibleFields(dest.Type()) {
		key, ok := field.Tag.Lookup("key")
		if !ok {
			continue
		}
		v := values.Value(key)
		if text, ok := field.Tag.Lookup("default"); ok && v == nil {
			v = defaultValue(text)
		}
		if v == nil {
			continue
		}
		if err := assign(dest.FieldByIndex(field.Index), field.Tag, v); err != nil {
			return &KeyError{key, err.Error()}
		}
	}
	return nil
}

// ReadGuarded is ReadText for a regular file, unless anyone can write it or swap it for another.
func ReadGuarded(path string) ([]byte, error) {
	if err := new(loader).vetFile(path); err != nil {
		return nil, errors.New(err.Error()) // It is not an *Error: the configuration itself is sound.
	}
	return ReadText(path)
}
