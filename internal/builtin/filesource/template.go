package filesource

import (
	"context"
	"path"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/render"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Template says how to render a text. Without an Engine, the text stays as it is.
type Template struct {
	Engine string
	// Variables, each hiding those before it. Any may be nil.
	Extra, Defaults, Context *data.Map
}

// Render reads the source, and renders it. An error names the file and line.
func (s Source) Render(ctx context.Context, env fn.Env, t Template) (string, error) {
	content, err := s.Read(ctx, env)
	if err != nil {
		return "", err
	}
	_, name, served := s.Served(ctx)
	if !served {
		name = s.String()
	} else {
		name = path.Clean(name)
	}
	return t.render(ctx, render.Request{Env: env, Saltenv: s.saltenv(ctx), Path: name, Text: content})
}

// Render renders a text that a state holds itself, such as its contents.
func (t Template) Render(ctx context.Context, env fn.Env, text string) (string, error) {
	return t.render(ctx, render.Request{Env: env, Saltenv: Source{}.saltenv(ctx), Text: []byte(text)})
}

func (t Template) render(ctx context.Context, request render.Request) (string, error) {
	if t.Engine == "" || len(request.Text) == 0 {
		return string(request.Text), nil
	}
	request.Files, request.Context = request.Env.Files(), &data.Map{}
	for _, variables := range []*data.Map{t.Extra, t.Defaults, t.Context} {
		request.Context.Update(variables)
	}
	return render.Text(ctx, t.Engine, request)
}
