package syntax_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/jinja/syntax"
)

func malformed() [][2]string {
	return [][2]string{
		{"{% if a %}\n\nb", "line 3: unexpected end of the template: the 'if' on line 1 needs 'elif' or 'else' or 'endif'"},
		{"{% for a in b %}\n{% endif %}", "line 2: unknown tag 'endif': the 'for' on line 1 needs 'endfor' or 'else'"},
		{"{% load_yaml as a %}", "line 1: unexpected end of the template: the 'load_yaml' on line 1 needs 'endload'"},
		{"{% 1 %}", "line 1: expected the name of a tag, got a number"},
		{"a\r\n{# b", "line 2: the comment is not closed"},
		{"{% raw %}a", "line 1: the raw block is not closed: expected 'endraw'"},
		{"{{ 'a }}", "line 1: a string is not closed"},
		{`{{ '\x1' }}`, `line 1: a string has a malformed \x escape`},
		{"{{ a\n\n? }}", "line 3: unexpected character in an expression"},
		{"{{ (a }}", "line 1: unexpected '}', expected ')'"},
		{"{{ a", "line 1: expected the end of the print statement, got the end of the template"},
		{"{{ 0644 }}", "line 1: expected the end of the print statement, got a number"},
		{"{{ [1 2] }}", "line 1: expected ',' or ']', got a number"},
		{"{{ f(a=1, 2) }}", "line 1: a positional argument cannot follow a keyword argument or one with *"},
		{"{{ f(a=1, a=2) }}", "line 1: keyword argument 'a' is repeated"},
		{"{{ a is odd is even }}", "line 1: tests cannot be chained with 'is'"},
		{"{% set 1 = a %}", "line 1: only a name, or a tuple of names, can be assigned to"},
		{"{% macro m(a=1, b) %}", "line 1: parameter 'b' has no default, but follows one that has"},
		{"{% call m %}", "line 1: expected a call after 'call'"},
		{"{% from 'a' import _b %}", "line 1: '_b' cannot be imported, since it starts with an underscore"},
		{"{% block a-b %}", "line 1: a block's name cannot hold a hyphen: use an underscore"},
		{"{% block a required %}x{% endblock %}", "line 1: a required block can hold only comments and white space"},
	}
}

func TestMalformedTemplates(t *testing.T) {
	for _, c := range malformed() {
		if _, err := syntax.Parse(c[0], syntax.Options{}); err == nil || err.Error() != c[1] {
			t.Errorf("%q\n got %v\nwant %s", c[0], err, c[1])
		}
	}
}

func TestBadOptions(t *testing.T) {
	for _, o := range []syntax.Options{{BlockStart: "{{"}, {NewlineSequence: "x"}} {
		if _, err := syntax.Parse("", o); err == nil {
			t.Errorf("%+v was accepted", o)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range malformed() {
		f.Add(c[0], "", "", false)
	}
	f.Add("% for a in b: ## c\n  <% raw -%} {{ 0x_1f.e1 }}<%+ endraw %}\n% endfor", "<%", "%", true)
	f.Fuzz(func(t *testing.T, source, blockStart, prefix string, trim bool) {
		o := syntax.Options{BlockStart: blockStart, LineStatementPrefix: prefix, LineCommentPrefix: prefix + prefix, TrimBlocks: trim, LstripBlocks: trim}
		lines := 1 + strings.Count(syntax.Normalize(source), "\n")
		_, err := syntax.Parse(source, o)
		if e, ok := errors.AsType[*syntax.Error](err); ok != (err != nil) || (ok && (e.Line < 1 || e.Line > lines)) {
			t.Fatal(err)
		}
	})
}
