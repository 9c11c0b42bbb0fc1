package alternatives

import (
	"cmp"
	"context"
	"slices"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) { module{linkDir}.register(r) }

func (m module) register(r *fn.Registry) {
	add(r, m, "show_current", "Return the path that an alternative stands for, or False.",
		func(_ context.Context, alt Alternative, _ nameArg) (data.Value, error) {
			return orFalse(alt.Current(), nil)
		})
	add(r, m, "show_link", "Return an alternative's own link, or False.",
		func(ctx context.Context, alt Alternative, _ nameArg) (data.Value, error) {
			return orFalse(alt.link(ctx))
		})
	add(r, m, "display", "Describe an alternative, in the tool's words.", display)
	add(r, m, "check_exists", "Report whether a path is among an alternative's choices.", checkExists)
	add(r, m, "check_installed", "Report whether an alternative stands for a path.",
		func(_ context.Context, alt Alternative, a pathArgs) (data.Value, error) {
			return alt.Current() == a.Path, nil
		})
	add(r, m, "install", "Add a path to an alternative's choices.",
		func(ctx context.Context, alt Alternative, a installArgs) (data.Value, error) {
			return alt.Install(ctx, a.Link, a.Path, a.Priority)
		})
	add(r, m, "remove", "Take a path from an alternative's choices.",
		func(ctx context.Context, alt Alternative, a pathArgs) (data.Value, error) {
			return alt.Remove(ctx, a.Path)
		})
	add(r, m, "set", "Make an alternative stand for a path.",
		func(ctx context.Context, alt Alternative, a pathArgs) (data.Value, error) {
			return alt.Set(ctx, a.Path)
		})
	add(r, m, "auto", "Make an alternative stand for the path with the highest priority.",
		func(ctx context.Context, alt Alternative, _ nameArg) (data.Value, error) { return alt.Auto(ctx) })
}

func add[A interface{ name() string }](r *fn.Registry, m module, name, summary string, run func(context.Context, Alternative, A) (data.Value, error)) {
	fn.Add(r, "alternatives."+name, summary, func(ctx context.Context, env fn.Env, a A) (data.Value, error) {
		alt, err := m.find(env, a.name())
		if err != nil {
			return nil, err
		}
		return run(ctx, alt, a)
	})
}

type nameArg struct {
	Name string `arg:"name,required" doc:"the alternative, such as editor"`
}

func (a nameArg) name() string { return a.Name }

type pathArgs struct {
	nameArg
	Path string `arg:"path,required" doc:"one of its choices, such as /usr/bin/vim"`
}

type installArgs struct {
	nameArg
	Link     string `arg:"link,required" doc:"the link that users run, such as /usr/bin/editor"`
	Path     string `arg:"path,required" doc:"the choice to add"`
	Priority int    `arg:"priority,required" doc:"in auto mode, the highest wins"`
}

func orFalse(text string, err error) (data.Value, error) {
	if text == "" {
		return false, err
	}
	return text, err
}

// display returns the tool's complaint about an unknown name, since templates look for it.
func display(ctx context.Context, alt Alternative, _ nameArg) (data.Value, error) {
	out, err := alt.command("--display", alt.name).Run(ctx)
	return cmp.Or(out.Stdout, out.Stderr), err
}

func checkExists(ctx context.Context, alt Alternative, a pathArgs) (data.Value, error) {
	status, err := alt.Status(ctx)
	return slices.Contains(status.Paths, a.Path), err
}
