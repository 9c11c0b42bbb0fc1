package filestate

import (
	"context"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/filesource"
	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/builtin/winacl"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// sourceArgs are common to file.managed and file.recurse.
type sourceArgs struct {
	Template       data.Value `arg:"template" doc:"the engine that renders the content: jinja"`
	Context        data.Value `arg:"context" doc:"variables for the template"`
	Defaults       data.Value `arg:"defaults" doc:"variables for the template, which context overrides"`
	Replace        bool       `arg:"replace" default:"true" doc:"if False, a file that exists keeps its content"`
	KeepSource     bool       `arg:"keep_source" default:"true" doc:"keep the copy of the source in the minion's cache"`
	FollowSymlinks bool       `arg:"follow_symlinks" default:"true" doc:"manage the target of a link; if False, replace the link"`
	Variables      *data.Map  `arg:"**kwargs" doc:"more variables for the template of a source"`
}

func (a sourceArgs) template() (t filesource.Template, err error) {
	if data.Truthy(a.Template) {
		t.Engine = data.Str(a.Template)
	}
	var isMap bool
	if t.Context, isMap = a.Context.(*data.Map); !isMap && a.Context != nil {
		return t, fn.SaltError("Context must be formed as a dict")
	}
	if t.Defaults, isMap = a.Defaults.(*data.Map); !isMap && data.Truthy(a.Defaults) {
		return t, fn.SaltError("Defaults must be formed as a dict")
	}
	return t, nil
}

// contentOf gives a source's template what Salt tells it of the file.
func (a sourceArgs) contentOf(ctx context.Context, r *regular, s filesource.Source, t filesource.Template) (*content, error) {
	if t.Engine != "" {
		var mode, attrs data.Value
		if r.perms.Mode.Set {
			mode = r.perms.Mode.String()
		}
		if r.attrs != nil {
			attrs = *r.attrs
		}
		t.Extra = data.MapOf("name", r.path, "source", s.URL, "user", r.perms.User, "group", r.perms.Group, "mode", mode, "attrs", attrs)
		t.Extra.Update(a.Variables)
		t = t.WithAccumulator(ctx, r.path)
	}
	return sourceContent(ctx, r.env, s, t, r.keepMode)
}

func (a sourceArgs) forgetting(ctx context.Context, env fn.Env, s filesource.Source, plan state.Plan) (state.Plan, error) {
	if a.KeepSource || s.URL == "" {
		return plan, nil
	}
	return s.Forgetting(ctx, env, plan)
}

// cutKeep takes the word keep from a mode.
func cutKeep(mode data.Value) (_ data.Value, keep bool) {
	if word, _ := mode.(string); strings.EqualFold(word, "keep") && !hostos.Windows {
		return nil, true
	}
	return mode, false
}

type managedArgs struct {
	nameArg
	Source data.Value `arg:"source" doc:"a salt://, http://, https:// or file:// URL, or a path; of a list, the first that exists"`
	filesource.HashArgs
	VerifySSL bool `arg:"verify_ssl" default:"true" doc:"check the certificate of an HTTPS host"`
	contentsArgs
	ownerArgs
	Mode     data.Value `arg:"mode" doc:"up to four octal digits, or keep for that of the source"`
	Attrs    *string    `arg:"attrs" doc:"the attributes, as letters of chattr"`
	Makedirs bool       `arg:"makedirs" doc:"make missing folders above the file"`
	DirMode  data.Value `arg:"dir_mode" doc:"their mode; by default the file's, with search permission"`
	winacl.Args
	writeArgs
	checker
	sourceArgs
}

func managed(ctx context.Context, env fn.Env, a managedArgs) (plan state.Plan, err error) {
	r := &regular{
		writeArgs: a.writeArgs, checker: a.checker, env: env, attrs: a.Attrs, replace: a.Replace, noFollow: !a.FollowSymlinks, makedirs: a.Makedirs,
	}
	a.Mode, r.keepMode = cutKeep(a.Mode)
	t, err := a.validate(r)
	if err != nil {
		return plan, err
	}
	var source filesource.Source
	if a.given() > 0 {
		c, err := a.content(ctx, env, t)
		if err != nil {
			return plan, err
		} else if c != nil {
			r.content = func() (*content, error) { return c, nil }
		}
	} else if data.Truthy(a.Source) {
		r.content = func() (_ *content, err error) {
			source = a.Unchosen()
			source.Target, source.Unverified = r.path, !a.VerifySSL
			if source, err = source.Choose(ctx, env, a.Source); err != nil {
				return nil, fn.SaltError("Unable to manage file: %w: %s", err, describe(a.Source))
			}
			return a.contentOf(ctx, r, source, t)
		}
	}
	plan, err = a.with(a.Mode, func(perms file.Perms) (state.Plan, error) {
		r.perms = perms
		plan, err := r.plan(ctx)
		if err != nil {
			return plan, err
		}
		return withAccess(plan, r.access, r.path, !r.noFollow, false)
	})
	if err != nil {
		return state.Plan{}, err
	}
	return a.forgetting(ctx, env, source, plan)
}

func (a *managedArgs) validate(r *regular) (t filesource.Template, err error) {
	const others = "'contents', 'contents_pillar', or 'contents_grains'"
	switch given := a.given(); {
	case given > 0 && data.Truthy(a.Source):
		return t, fn.SaltError("'source' cannot be used in combination with %s", others)
	case given > 0 && r.keepMode:
		return t, fn.SaltError("Mode preservation cannot be used in combination with %s", others)
	case given > 1:
		return t, fn.SaltError("Only one of 'contents', 'contents_pillar', and 'contents_grains' is permitted")
	}
	if r.path, err = a.path(); err != nil {
		return t, err
	}
	if r.dirMode, err = file.ParseMode(a.DirMode); err != nil {
		return t, err
	}
	if r.access, err = accessWish(a.Args); err != nil {
		return t, err
	}
	if a.Attrs != nil {
		if _, err = file.ParseAttrs(*a.Attrs); err != nil {
			return t, err
		}
	}
	return a.template()
}

// describe lists the URLs of a source argument, without credentials.
func describe(source data.Value) string {
	items, _ := data.Items(source)
	urls := make([]string, len(items))
	for i, item := range items {
		if m, _ := item.(*data.Map); m.Len() > 0 {
			item, _ = m.Entry(0)
		}
		urls[i] = filesource.Source{URL: data.Str(item)}.String()
	}
	return strings.Join(urls, ", ")
}
