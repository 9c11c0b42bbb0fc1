package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// python runs the file's own text, as Salt does even where another renderer came first.
func (j *job) python(ctx context.Context, globals *data.Map) (data.Value, error) {
	globals.Update(data.MapOf("saltenv", j.Saltenv, "__env__", j.Saltenv))
	globals.Update(j.Context)
	script := fn.Script{Path: cmp.Or(j.Path, "<string>"), Source: j.source, Globals: globals}
	value, err := j.Env.Extensions().RunScript(ctx, j.Env, script)
	fault, ok := errors.AsType[*fn.ScriptError](err)
	if !ok {
		return value, err
	}
	failure := &Error{Path: j.Path, Line: fault.Line, Problem: fault.Problem}
	if fault.Detail != "" {
		failure.Cause = errors.New(fault.Detail)
	}
	if fault.Line > 0 {
		failure.Excerpt = excerpt(j.source, fault.Line)
	}
	return nil, failure
}

func (j *job) pythonStage(ctx context.Context) (data.Value, error) {
	if j.Path == "" {
		return nil, &Error{Problem: "the py renderer takes a file, not a string"}
	}
	return j.python(ctx, data.MapOf("sls", j.SLS, "__sls__", j.SLS))
}

// pythonText is the template engine, which also has its variables in one map.
func (j *job) pythonText(ctx context.Context) (string, error) {
	value, err := j.python(ctx, data.MapOf("context", j.Context.Copy()))
	switch value := value.(type) {
	case string:
		return value, nil
	case []byte:
		return string(value), nil
	}
	return "", cmp.Or[error](err, &Error{Path: j.Path, Problem: fmt.Sprintf("run() returned a %s, want text", data.TypeName(value))})
}
