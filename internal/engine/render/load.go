package render

import (
	"errors"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/render/cache"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

type documentKey struct {
	text    string
	ordered bool
}

var (
	documents     cache.Cache[documentKey, data.Value]
	seenDocuments cache.Sieve
	shapes        cache.Cache[string, *yaml.Shape] // by outline; nil for one that has none
	seenOutlines  cache.Sieve
)

// loadYAML is yaml.Load with a cache, since most of what a tree renders is alike for many minions.
func loadYAML(text string, ordered bool) (data.Value, error) {
	key := documentKey{text, ordered}
	if value, ok := documents.Get(key); ok {
		return data.Clone(value), nil
	}
	value, err := loadByShape(text)
	if !ordered {
		data.Unordered(value)
	}
	if err == nil && seenDocuments.Again(text) {
		documents.Put(key, data.Clone(value), len(text)+itemCount(value))
	}
	return value, err
}

// loadByShape spares the parser a text that differs from earlier ones only in simple values.
func loadByShape(text string) (data.Value, error) {
	outline, words := yaml.Outline(text, make([]string, 0, 32))
	shape, known := shapes.Get(outline)
	if !known && seenOutlines.Again(outline) {
		shape = yaml.NewShape(outline, words)
		shapes.Put(outline, shape, len(text))
	}
	if value, ok := shape.Fill(words); ok {
		return value, nil
	}
	return yaml.Load([]byte(text))
}

// LoadYAML serves the load_yaml filter.
func (*job) LoadYAML(text string) (data.Value, error) { return loadYAML(text, false) }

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
	value, err := loadYAML(text, true)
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
