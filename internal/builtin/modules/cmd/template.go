package cmd

import (
	"cmp"
	"context"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/render"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// applyTemplate renders cmd, or each of its words, and cwd.
func (r *request) applyTemplate(ctx context.Context, env fn.Env) error {
	if r.Template == "" {
		return nil
	}
	template, err := r.templateRequest(ctx, env)
	if err != nil {
		return err
	}
	words, isList := data.Items(r.Cmd)
	if !isList {
		words = []data.Value{r.Cmd}
	}
	parts := append(texts(words), r.Cwd)
	for i, part := range parts {
		template.Text = []byte(part)
		if parts[i], err = render.Text(ctx, r.Template, template); err != nil {
			return fn.SaltError("Failed to execute cmd with error: %w", err)
		}
	}
	r.Cmd, r.Cwd = parts[0], parts[len(words)]
	if isList {
		r.Cmd = data.ListOf(parts[:len(words)]...)
	}
	return nil
}

func (o options) saltenv(env fn.Env) string {
	configured, _ := env.Opts().Value("saltenv").(string)
	return cmp.Or(o.Saltenv, configured, "base")
}

// templateRequest lacks only the text.
func (o options) templateRequest(ctx context.Context, env fn.Env) (render.Request, error) {
	template := render.Request{Env: env, Files: env.Files(), Saltenv: o.saltenv(env), Context: &data.Map{}}
	if o.Pillarenv == "" && o.Pillar == nil {
		return template, nil
	}
	pillar, err := env.Fleet().RenderPillar(ctx, fn.PillarRequest{Pillarenv: o.Pillarenv, Override: o.Pillar})
	template.Context.Set("pillar", pillar)
	return template, err
}
