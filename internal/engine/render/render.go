// Package render turns SLS files and templates into values and text.
//
// A file passes through a pipeline of renderers, such as jinja|yaml|gpg, that its first line or
// the configuration names. Only the file's own text is ever evaluated: what a template reads from
// grains, pillar or a function stays a value.
package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/charset"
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

	// OwnGrains, if set, returns the copy of the grains that templates may change. Files that are
	// rendered one after another can share one, as in Salt, instead of making one each.
	OwnGrains func() *data.Map

	// Seals, if set, takes all that templates print, and leaves stand-ins in the result.
	Seals *Seals
}

// Render runs the pipeline that the text's shebang names, or else the default one. A blank text is
// an empty map. The caller owns the result and may change it.
func Render(ctx context.Context, r Request) (data.Value, error) {
	ctx, j, err := begin(ctx, r)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(j.source) == "" {
		return &data.Map{}, nil
	}
	stages, err := pipeline(j.source, r.Default, j.opts)
	if unknown, ok := errors.AsType[unknownRenderer](err); ok {
		return nil, &Error{Path: r.Path, Problem: "unknown renderer", Cause: unknown}
	} else if err != nil {
		return nil, &Error{Path: r.Path, Problem: err.Error()}
	}
	if r.Path != "" && slices.Contains(stages, yamlStage) && !strings.HasSuffix(j.source, "\n") {
		j.source += "\n" // A block scalar at the end would lose its last line break.
	}
	j.inPipeline = true
	var value data.Value = j.source
	for _, s := range stages {
		if value, err = s.run(ctx, j, value); err != nil {
			return nil, err
		}
	}
	return value, nil
}

// Text runs one template engine and heeds no shebang, as file.managed and cp.get_template do.
// As in Salt, a file that is not UTF-8 is taken to be binary, and is returned as it is.
func Text(ctx context.Context, engine string, r Request) (string, error) {
	if err := CheckEngine(engine); err != nil {
		return "", &Error{Path: r.Path, Problem: err.Error()}
	}
	ctx, j, err := begin(ctx, r)
	if err != nil {
		return "", err
	}
	if !utf8.Valid(j.Text) {
		return string(j.Text), nil
	}
	if engine == "py" {
		return j.pythonText(ctx)
	}
	return j.jinja(ctx, j.source)
}

// A job is a Request under way.
type job struct {
	Request
	ctx        context.Context // for the questions that a template asks without one
	opts       *data.Map
	source     string // the text before any renderer
	inPipeline bool
	nesting    int    // the renders that wait for this one
	loans      []loan // the maps among the arguments of the function that a template is calling
}

type jobKey struct{}

// maxNesting bounds renders within renders, which a template starts through slsutil.renderer.
const maxNesting = 20

// begin reads the request's text, and returns its job with a context that holds it.
func begin(ctx context.Context, r Request) (_ context.Context, _ *job, err error) {
	j := &job{ctx: ctx, Request: r, opts: r.Env.Opts()}
	if outer, ok := ctx.Value(jobKey{}).(*job); ok {
		j.nesting = outer.nesting + 1
	}
	if j.nesting == maxNesting {
		return nil, nil, &Error{Path: r.Path, Problem: fmt.Sprintf("renders are nested more than %d deep; does a template render itself?", maxNesting)}
	}
	j.Saltenv = cmp.Or(r.Saltenv, "base")
	if r.Text == nil && r.Path != "" {
		if j.Text, err = r.Files.ReadFile(ctx, j.Saltenv, r.Path); err != nil {
			return nil, nil, &Error{Path: r.Path, Problem: "cannot be read", Cause: err}
		}
	}
	j.source = string(charset.Clean(j.Text))
	return context.WithValue(ctx, jobKey{}, j), j, nil
}
