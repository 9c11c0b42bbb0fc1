package filestate

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/builtin/filesource"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/lang/charset"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja/py"
)

// contentsArgs give a file's content in the state itself, or by a key.
type contentsArgs struct {
	Contents   data.Value `arg:"contents" doc:"the content: text, or a list of lines"`
	Pillar     data.Value `arg:"contents_pillar" doc:"the pillar key that holds the content, or a list of keys"`
	Grains     data.Value `arg:"contents_grains" doc:"the grain that holds the content, or a list of grains"`
	Delimiter  string     `arg:"contents_delimiter" default:":" doc:"separates the parts of those keys"`
	Newline    bool       `arg:"contents_newline" default:"true" doc:"end the content with a line break; if False, with none"`
	AllowEmpty bool       `arg:"allow_empty" default:"true" doc:"if False, empty content is an error"`
	encodingArgs
}

func (a *contentsArgs) given() (n int) {
	for _, v := range [...]data.Value{a.Contents, a.Pillar, a.Grains} {
		if v != nil {
			n++
		}
	}
	return n
}

// content is nil if the key holds None, which leaves the content of the file alone.
func (a *contentsArgs) content(ctx context.Context, env fn.Env, t filesource.Template) (*content, error) {
	value, origin, err := a.value(ctx, env)
	switch raw, isBytes := value.([]byte); {
	case err != nil:
		return nil, err
	case value == nil:
		return nil, nil
	case !a.AllowEmpty && !data.Truthy(value):
		return nil, fn.SaltError("%s value would result in empty contents. Set allow_empty to True to allow the managed file to be empty.", origin)
	case isBytes && utf8.Valid(raw):
		value = string(raw)
	case isBytes && t.Engine != "":
		return nil, fmt.Errorf("%s is binary, and cannot be a template", origin)
	case isBytes:
		return textContent(string(raw)), nil
	}
	text, err := a.lines(value)
	if err != nil {
		return nil, fmt.Errorf("%s %w", origin, err)
	}
	if text, err = t.Render(ctx, env, text); err != nil {
		return nil, err
	}
	return a.encode(text)
}

// lines ends each line with \n, whatever it had.
func (a *contentsArgs) lines(value data.Value) (string, error) {
	parts, isList := data.Items(value)
	if !isList {
		parts = []data.Value{value}
	} else if len(parts) == 0 {
		return "", errors.New("is an empty list; want text or a list of lines")
	}
	var text strings.Builder
	for _, part := range parts {
		for _, line := range py.SplitLines(data.Str(part), false) {
			text.WriteString(line)
			text.WriteByte('\n')
		}
	}
	if !a.Newline {
		return strings.TrimRight(text.String(), "\n"), nil
	}
	return text.String(), nil
}

func (a *contentsArgs) value(ctx context.Context, env fn.Env) (value data.Value, origin string, err error) {
	switch {
	case a.Pillar != nil:
		pillar, err := env.Pillar(ctx)
		if err == nil {
			value, err = a.lookUp(pillar, "Pillar", a.Pillar)
		}
		return value, "contents_pillar " + data.Str(a.Pillar), err
	case a.Grains != nil:
		value, err = a.lookUp(env.Grains(), "Grain", a.Grains)
		return value, "contents_grains " + data.Str(a.Grains), err
	}
	return a.Contents, "'contents'", nil
}

func (a *contentsArgs) lookUp(in *data.Map, kind string, key data.Value) (data.Value, error) {
	keys, isList := data.Items(key)
	if !isList {
		value, found := data.Lookup(in, data.Str(key), a.Delimiter)
		if !found {
			return nil, fn.SaltError("%s %s does not exist", kind, data.Str(key))
		}
		return value, nil
	}
	texts := make([]string, len(keys))
	for i, key := range keys {
		value, err := a.lookUp(in, kind, data.Str(key))
		if err != nil {
			return nil, err
		}
		texts[i] = data.Str(value)
	}
	return strings.Join(texts, "\n"), nil
}

type encodingArgs struct {
	Encoding string `arg:"encoding" doc:"the encoding to write the text in, if not UTF-8; a source is copied as it is"`
	Errors   string `arg:"encoding_errors" default:"strict" doc:"for a character that it lacks: strict, ignore, replace or xmlcharrefreplace"`
}

func (a encodingArgs) encode(text string) (*content, error) {
	if text = hostos.NativeLines(text); a.Encoding == "" {
		return textContent(text), nil
	}
	set, err := charset.Find(a.Encoding)
	if err != nil {
		return nil, err
	}
	var fit strings.Builder
	encoder := set.NewEncoder()
	for _, r := range text {
		switch _, lacking := encoder.String(string(r)); {
		case lacking == nil:
			fit.WriteRune(r)
		case a.Errors == "replace":
			fit.WriteByte('?')
		case a.Errors == "xmlcharrefreplace":
			fmt.Fprintf(&fit, "&#%d;", r)
		case a.Errors != "ignore":
			return nil, fmt.Errorf("the content has a character that %s lacks, and encoding_errors is %s", a.Encoding, a.Errors)
		}
	}
	text, err = encoder.String(fit.String())
	return textContent(text), err
}
