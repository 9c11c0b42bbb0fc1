package slsutil

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/render"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type rendererArgs struct {
	Path      string    `arg:"path" doc:"a salt:// URL, a local path, or another URL that cp.get_url reads"`
	Text      string    `arg:"string" doc:"the text to render, if there is no path"`
	Default   string    `arg:"default_renderer" default:"jinja|yaml" doc:"the pipeline, if the text has no shebang"`
	Saltenv   string    `arg:"saltenv,keyword" default:"base" doc:"the environment of path, and of imports"`
	SLS       string    `arg:"sls,keyword" doc:"the SLS name that the template is told"`
	Context   *data.Map `arg:"context,keyword" doc:"variables for the template"`
	Variables *data.Map `arg:"**kwargs" doc:"more variables"`
}

func renderer(ctx context.Context, env fn.Env, a rendererArgs) (_ data.Value, err error) {
	a.Variables.Update(a.Context)
	r := render.Request{Env: env, Files: env.Files(), Saltenv: a.Saltenv, SLS: a.SLS, Path: a.Path, Default: a.Default, Context: a.Variables}
	switch served, isServed := strings.CutPrefix(a.Path, "salt://"); {
	case isServed:
		var query string
		r.Path, query, _ = strings.Cut(served, "?")
		if values, _ := url.ParseQuery(query); values.Has("saltenv") {
			r.Saltenv = values.Get("saltenv")
		}
	case a.Path != "":
		if r.Text, err = fetch(ctx, env, a.Path); err != nil {
			return nil, err
		}
	case a.Text != "":
		r.Text = []byte(a.Text)
	default:
		return nil, errors.New("give either path or string")
	}
	return render.Render(ctx, r)
}

func fetch(ctx context.Context, env fn.Env, location string) ([]byte, error) {
	if err := fn.Withheld(ctx, "slsutil.renderer on a path outside salt://"); err != nil {
		return nil, err
	}
	location = strings.TrimPrefix(location, "file://")
	if strings.Contains(location, "://") {
		cached, err := fn.Call(ctx, env, "cp.get_url", location)
		if err != nil {
			return nil, err
		}
		location = data.Str(cached)
	}
	return files.ReadLocated(location)
}
