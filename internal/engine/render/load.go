package render

import (
	"errors"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

var (
	documents     cache[string, data.Value]
	seenDocuments sieve
)

// loadYAML is yaml.Load with a cache, since most of what a tree renders is alike for many minions.
func loadYAML(text string) (data.Value, error) {
	if value, ok := documents.get(text); ok {
		return data.Clone(value), nil
	}
	value, err := yaml.Load([]byte(text))
	if err == nil && seenDocuments.again(text) {
		documents.put(text, data.Clone(value), len(text)+itemCount(value))
	}
	return value, err
}

// itemCount weighs a document that aliases have made far larger than its text.
func itemCount(v data.Value) int {
	count := 1
	if m, ok := v.(*data.Map); ok {
		for _, value := range m.All() {
			count += itemCount(value)
		}
	}
	items, _ := data.Items(v)
	for _, item := range items {
		count += itemCount(item)
	}
	return count
}

func (j *job) yaml(text string) (data.Value, error) {
	value, err := loadYAML(text)
	if bad, ok := errors.AsType[*yaml.Error](err); ok {
		return nil, j.syntaxError("YAML", text, bad.Line, bad.Problem)
	}
	if !data.Truthy(value) {
		value = &data.Map{}
	}
	return value, err
}

func (j *job) json(text string) (data.Value, error) {
	body := text
	if strings.HasPrefix(text, "#!") {
		body = text[strings.IndexByte(text+"\n", '\n'):] // The line end stays, for the count of lines.
	}
	if strings.TrimSpace(body) == "" {
		return &data.Map{}, nil
	}
	value, err := data.ParseJSON([]byte(body))
	if bad, ok := errors.AsType[*data.JSONError](err); ok {
		return nil, j.syntaxError("JSON", text, bad.Line, bad.Problem)
	}
	return value, err
}

func (j *job) syntaxError(format, text string, line int, problem string) error {
	return &Error{
		Path: j.Path, Line: line, Rendered: text != j.source,
		Problem: "invalid " + format, Cause: errors.New(problem), Excerpt: excerpt(text, line),
	}
}
