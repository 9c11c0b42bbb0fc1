// Package render turns SLS files and templates into values and text.
//
// A file passes through a pipeline of renderers, such as jinja|yaml|gpg, that its first line or
// the configuration names. Only the file's own text is ever evaluated: what a template reads from
// grains, pillar or a function stays a value.
package render

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Request is one text to render, and all that it may see.
type Request struct {
	Env   fn.Env       // grains, pillar, opts and salt[...]
	Files files.Source // where Path and imports are read: the file server, or the pillar tree

	Saltenv string // "" means base
	SLS     string // the dotted name, if this is an SLS file
	Path    string // relative to Files; it may be "" for a bare string
	Text    []byte // the source; if nil, Path is read from Files

	Default string    // the pipeline without a shebang; "" means the renderer option, or else jinja|yaml
	Context *data.Map // more variables, which hide Salt's own; templates get copies
}

// Render runs the pipeline that the text's shebang names, or else the default one. A blank text is
// an empty map. The caller owns the result and may change it.
func Render(ctx context.Context, r Request) (data.Value, error) {
	ctx, text, err := r.begin(ctx)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(text) == "" {
		return &data.Map{}, nil
	}
	opts := r.Env.Opts()
	stages, err := pipeline(text, r.Default, opts)
	if err != nil {
		return nil, &Error{Path: r.Path, Problem: err.Error()}
	}
	var value data.Value = text
	for _, s := range stages {
		if value, err = s.run(ctx, &job{Request: r, opts: opts, source: text}, value); err != nil {
			return nil, err
		}
	}
	return value, nil
}

// Text runs one template engine and heeds no shebang, as file.managed and cp.get_template do.
func Text(ctx context.Context, engine string, r Request) (string, error) {
	if engine != "jinja" {
		return "", &Error{Path: r.Path, Problem: fmt.Sprintf("template engine %q is not available; Brine has only jinja", engine)}
	}
	ctx, text, err := r.begin(ctx)
	if err != nil {
		return "", err
	}
	j := job{Request: r, opts: r.Env.Opts(), source: text}
	return j.jinja(ctx, text)
}

// A job is a Request under way.
type job struct {
	Request
	opts   *data.Map
	source string // the text before any renderer
}

// maxNesting bounds renders within renders, which a template starts through slsutil.renderer.
const maxNesting = 20

type nestingKey struct{}

// begin fills in the request's defaults, counts it as nested in ctx, and returns its text.
func (r *Request) begin(ctx context.Context) (context.Context, string, error) {
	nesting, _ := ctx.Value(nestingKey{}).(int)
	if nesting == maxNesting {
		return nil, "", &Error{Path: r.Path, Problem: fmt.Sprintf("renders are nested more than %d deep; does a template render itself?", maxNesting)}
	}
	if r.Saltenv == "" {
		r.Saltenv = "base"
	}
	text := r.Text
	if text == nil && r.Path != "" {
		var err error
		if text, err = r.Files.ReadFile(ctx, r.Saltenv, r.Path); err != nil {
			return nil, "", &Error{Path: r.Path, Problem: "cannot be read", Cause: err}
		}
	}
	return context.WithValue(ctx, nestingKey{}, nesting+1), clean(text), nil
}

// clean drops what an editor on Windows adds: a byte-order mark, and carriage returns.
func clean(text []byte) string {
	return strings.ReplaceAll(string(bytes.TrimPrefix(text, []byte("\ufeff"))), "\r\n", "\n")
}
