package data

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// Assign stores v in a typed Go variable, converting only where nothing is lost: a number may be
// text, "5" may be a number, and one string may be a list of them. A time.Duration is given in
// seconds. None leaves the variable alone. Errors name types only, since v may be a secret.
func Assign(dest reflect.Value, v Value) error {
	if v == nil {
		return nil
	}
	if given := reflect.ValueOf(v); given.Type().AssignableTo(dest.Type()) {
		dest.Set(given)
		return nil
	}
	converted, want := convert(dest.Type(), v)
	if converted != nil {
		dest.Set(reflect.ValueOf(converted))
		return nil
	}
	if want != "" {
		return fmt.Errorf("got %s, want %s", TypeName(v), want)
	}
	dest.Set(reflect.New(dest.Type().Elem()))
	return Assign(dest.Elem(), v)
}

// convert returns v as a t, or else what was wanted. It returns neither for a pointer to a scalar.
func convert(t reflect.Type, v Value) (converted any, want string) {
	items, isSequence := Items(v)
	n, isNumber := numeric(v)
	switch reflect.Zero(t).Interface().(type) {
	case string:
		text, ok := scalarText(v)
		return either(text, ok, "text")
	case bool:
		truth, err := strconv.ParseBool(strings.ToLower(Str(v)))
		return either(truth, err == nil, "True or False")
	case int:
		return either(int(n), isNumber && n == math.Trunc(n) && math.Abs(n) <= 1<<53, "a whole number")
	case float64:
		return either(n, isNumber, "a number")
	case time.Duration:
		return either(time.Duration(n*float64(time.Second)), isNumber && n >= 0 && n < 1<<33, "a number of seconds")
	case []string:
		if !isSequence {
			items = []Value{v}
		}
		texts, ok := scalarTexts(items)
		return either(texts, ok, "a list of text")
	case []Value:
		return either(items, isSequence, "a list")
	case *List:
		return either(&List{Items: items}, isSequence, "a list")
	case *Map:
		return nil, "a map"
	}
	return nil, ""
}

func either(converted any, ok bool, want string) (any, string) {
	if ok {
		return converted, ""
	}
	return nil, want
}

func numeric(v Value) (float64, bool) {
	switch v := v.(type) {
	case bool:
		return 0, false
	case string:
		n, err := strconv.ParseFloat(strings.TrimSpace(v), 64)
		return n, err == nil
	}
	return Number(v)
}

func scalarText(v Value) (string, bool) {
	switch v := v.(type) {
	case []byte:
		return string(v), true
	case string, bool, int, float64:
		return Str(v), true
	}
	return "", false
}

func scalarTexts(items []Value) ([]string, bool) {
	texts := make([]string, len(items))
	for i, item := range items {
		var ok bool
		if texts[i], ok = scalarText(item); !ok {
			return nil, false
		}
	}
	return texts, true
}
