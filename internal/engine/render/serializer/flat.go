package serializer

import (
	"errors"
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// configParser writes sections as Python's configparser does.
func configParser(v data.Value, options *data.Map) (string, error) {
	sections, isMap := v.(*data.Map)
	if err := assign(options, nil); err != nil {
		return "", err
	} else if !isMap {
		return "", errors.New("configparser: want a map of sections")
	}
	var defaults, others strings.Builder
	for name, section := range sections.All() {
		keys, isMap := section.(*data.Map)
		if !isMap || strings.Contains(data.Str(name), "\n") {
			return "", fmt.Errorf("configparser: section %s: want a name of one line, and a map", data.Repr(name))
		}
		text := &others
		if name == "DEFAULT" {
			text = &defaults
		}
		fmt.Fprintf(text, "[%s]\n", data.Str(name))
		for key, value := range keys.All() {
			if strings.Contains(data.Str(key), "\n") {
				return "", fmt.Errorf("configparser: key %s has a line break", data.Repr(key))
			}
			fmt.Fprintf(text, "%s = %s\n", strings.ToLower(data.Str(key)), strings.ReplaceAll(data.Str(value), "\n", "\n\t"))
		}
		text.WriteByte('\n')
	}
	return defaults.String() + others.String(), nil
}

func readConfigParser(text string) (data.Value, error) {
	sections, number := &data.Map{}, 0
	var section *data.Map
	var key string
	for line := range strings.Lines(text) {
		number++
		trimmed := strings.TrimSpace(line)
		switch cut := strings.IndexAny(trimmed, "=:"); {
		case trimmed == "" || trimmed[0] == '#' || trimmed[0] == ';':
		case key != "" && (line[0] == ' ' || line[0] == '\t'):
			section.Set(key, data.Str(section.Value(key))+"\n"+trimmed)
		case trimmed[0] == '[' && strings.HasSuffix(trimmed, "]") && !sections.Has(trimmed[1:len(trimmed)-1]):
			section, key = &data.Map{}, ""
			sections.Set(trimmed[1:len(trimmed)-1], section)
		case section != nil && cut > 0:
			key = strings.ToLower(strings.TrimSpace(trimmed[:cut]))
			section.Set(key, strings.TrimSpace(trimmed[cut+1:]))
		default:
			return nil, fmt.Errorf("configparser: line %d: want a new section, or a key and a value", number)
		}
	}
	return sections, nil
}

// A keyValue is a format of lines such as KEY=value.
type keyValue struct {
	separator, lineEnding string
	quoting               *bool
}

func keyValueWith(options *data.Map) (keyValue, error) {
	f := keyValue{separator: "=", lineEnding: "\n"}
	err := assign(options, map[string]any{"separator": &f.separator, "line_ending": &f.lineEnding, "quoting": &f.quoting})
	return f, err
}

func writeKeyValue(v data.Value, options *data.Map) (string, error) {
	f, err := keyValueWith(options)
	if err != nil {
		return "", err
	}
	pairs, isList := data.Items(v)
	if m, isMap := v.(*data.Map); isMap {
		for key, value := range m.All() {
			pairs = append(pairs, data.Tuple{key, value})
		}
	} else if !isList {
		return "", errors.New("keyvalue: want a map, or a list of pairs")
	}
	lines := make([]string, len(pairs))
	for i, item := range pairs {
		pair, _ := data.Items(item)
		if len(pair) != 2 {
			return "", errors.New("keyvalue: want a map, or a list of pairs")
		}
		key, value := data.Str(pair[0]), data.Str(pair[1])
		if strings.Contains(key, "\n") {
			return "", fmt.Errorf("keyvalue: key %s has a line break", data.Repr(key))
		}
		if f.quoting != nil && *f.quoting {
			value = process.QuoteWord(value)
		} else if strings.Contains(value, "\n") {
			return "", fmt.Errorf("keyvalue: the value of %s has a line break", data.Repr(pair[0]))
		}
		lines[i] = key + f.separator + value
	}
	return strings.Join(lines, f.lineEnding), nil
}

func readKeyValue(text string, options *data.Map) (data.Value, error) {
	f, err := keyValueWith(options)
	if err != nil {
		return nil, err
	}
	pairs, number := &data.Map{}, 0
	for line := range strings.Lines(text) {
		number++
		key, value, found := strings.Cut(strings.TrimRight(line, "\r\n"), f.separator)
		if !found && strings.TrimSpace(line) != "" {
			return nil, fmt.Errorf("keyvalue: line %d has no %q", number, f.separator)
		}
		if n := len(value); f.quoting != nil && !*f.quoting && n > 1 && value[0] == value[n-1] && strings.ContainsAny(value[:1], `'"`) {
			value = value[1 : n-1]
		}
		if found {
			pairs.Set(key, value)
		}
	}
	return pairs, nil
}
