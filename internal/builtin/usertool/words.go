package usertool

import (
	"slices"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Split reads a list, or text whose items are separated by commas.
func Split(v data.Value) (list []string) {
	if items, isList := data.Items(v); isList {
		for _, item := range items {
			list = append(list, data.Str(item))
		}
	} else if v != nil && v != false {
		return data.SplitCommas(data.Str(v))
	}
	return slices.DeleteFunc(list, func(item string) bool { return item == "" })
}

// Flag returns name as a list of one if on, to be joined into arguments.
func Flag(on bool, name string) []string {
	if !on {
		return nil
	}
	return []string{name}
}

// Option returns name=value for each value that is not empty.
func Option(name string, values ...string) (words []string) {
	for _, value := range values {
		if value != "" {
			words = append(words, name+"="+value)
		}
	}
	return words
}

// Operands returns the values that are not empty. It refuses one that a program would take for an option.
func Operands(argument string, values ...string) (words []string, err error) {
	for _, value := range values {
		if err := hosttool.CheckOperand(argument, Redact(value)); err != nil {
			return nil, err
		}
		if value != "" {
			words = append(words, value)
		}
	}
	return words, nil
}
