package top_test

import (
	"context"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/top"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

func parse(text string) (*top.Top, error) {
	value, err := yaml.Load([]byte(text))
	if err != nil {
		return nil, err
	}
	return top.Parse(value, &top.File{Name: "top.sls", Text: []byte(text)})
}

func TestAMisshapenTopNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"[a]":                         "top.sls: got list",
		"# base\nbase:\n":             `top.sls:2: environment "base": got NoneType`,
		"base: {}\ninclude: a":        "top.sls:2: include: got str",
		"base:\n  web1: [a]\n  web:":  "top.sls:3: target 'web': got NoneType",
		"a:\n  x: [s]\nb:\n  x: [[]]": "top.sls:4: target 'x': got an item of type list",
		"base:\r\n  'it''s': 1\r\n":   "top.sls:2: target 'it's'",
	} {
		if _, err := parse(text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestNodegroupsAreFetchedOnlyIfNamedAndMayChange(t *testing.T) {
	var matcher top.Matcher
	var groups *data.Map
	fetches := 0
	minion := top.Minion{Facts: target.Facts{ID: "web1"}, Nodegroups: func(context.Context) (*data.Map, error) {
		fetches++
		return groups, nil
	}}
	if answer, err := matcher.Match(t.Context(), target.Spec{Expr: "web*"}, minion); !answer.Selected || fetches > 0 {
		t.Errorf("got %v, %v after %d fetches", answer, err, fetches)
	}
	for _, definition := range []string{"web1", "db1", "web1 and", "web1"} {
		groups = data.MapOf("g", definition)
		answer, err := matcher.Match(t.Context(), target.Spec{Type: "compound", Expr: "N@g"}, minion)
		if answer.Selected != (definition == "web1") || (err != nil) != (definition == "web1 and") {
			t.Errorf("%s: got %v, %v", definition, answer, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("include: [x]\nbase:\n  'G@a:b or N@g': [a, order: 2, ignore_missing: true]\n  '': [match: pcre]")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parse(text)
		if err != nil {
			return
		}
		minion := top.Minion{Nodegroups: func(context.Context) (*data.Map, error) { return nil, nil }}
		for _, section := range top.Merge(parsed, parsed).Sections {
			if _, err := new(top.Matcher).Select(t.Context(), section, minion); err != nil && !strings.HasPrefix(err.Error(), "top.sls") {
				t.Errorf("%v does not name the file", err)
			}
		}
	})
}
