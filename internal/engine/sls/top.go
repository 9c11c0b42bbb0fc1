package sls

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/top"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

func (t *Tree) option(key string) string {
	if v := t.env.Opts().Value(key); v != nil {
		return data.Str(v)
	}
	return ""
}

// Envs returns the environments, in the order in which their top files count.
func (t *Tree) Envs(ctx context.Context) ([]string, error) {
	served, err := t.env.Files().Envs(ctx)
	if err != nil {
		return nil, err
	}
	order, _ := data.Items(t.env.Opts().Value("env_order"))
	if len(order) == 0 {
		order = data.ListOf(append([]string{"base"}, served...)...).Items
	}
	var envs []string
	for _, item := range order {
		if name := data.Str(item); slices.Contains(served, name) && !slices.Contains(envs, name) && name != "__env__" {
			envs = append(envs, name)
		}
	}
	return envs, nil
}

// Top returns what the top files give to the minion.
func (t *Tree) Top(ctx context.Context) ([]Pick, error) {
	sections, err := t.sections(ctx)
	if err != nil {
		return nil, err
	}
	pillar, err := t.env.Pillar(ctx)
	if err != nil {
		return nil, err
	}
	minion := top.Minion{
		Facts:      target.Facts{ID: t.option("id"), Grains: t.env.Grains(), Pillar: pillar},
		Nodegroups: t.env.Fleet().Nodegroups,
	}
	var matcher top.Matcher
	var picks []Pick
	for _, section := range sections {
		if only := t.option("saltenv"); only != "" && section.Env != only {
			continue
		}
		matches, err := matcher.Select(ctx, section, minion)
		if err != nil {
			return nil, err
		}
		for _, match := range matches {
			more, err := picksOf(section.Env, match.Entry)
			if err != nil {
				return nil, err
			}
			picks = append(picks, more...)
		}
	}
	return byEnvironment(picks), nil
}

func picksOf(saltenv string, e *top.Entry) (picks []Pick, err error) {
	add := func(env, name string) {
		picks = append(picks, Pick{env, name, func() string { return e.File.Where(saltenv, e.Target.Expr, name) }})
	}
	for _, name := range e.Names {
		add(saltenv, name)
	}
	for _, other := range e.Others {
		name, isText := other.Value.(string)
		if !isText {
			return nil, fmt.Errorf("%s: %s is neither an environment with an SLS name nor an option that Brine has",
				e.File.Where(saltenv, e.Target.Expr, other.Key), other.Key)
		}
		add(other.Key, name)
	}
	return picks, nil
}

// byEnvironment brings together the picks of each environment, where its first one stands.
func byEnvironment(picks []Pick) []Pick {
	rank := map[string]int{}
	for i, p := range slices.Backward(picks) {
		rank[p.Saltenv] = i
	}
	slices.SortStableFunc(picks, func(a, b Pick) int { return cmp.Compare(rank[a.Saltenv], rank[b.Saltenv]) })
	return picks
}

// sections renders the top files that count, and merges them by top_file_merging_strategy.
func (t *Tree) sections(ctx context.Context) (_ []top.Section, err error) {
	envs := []string{cmp.Or(t.option("saltenv"), t.option("state_top_saltenv"))}
	if envs[0] == "" {
		if envs, err = t.Envs(ctx); err != nil {
			return nil, err
		}
	}
	byEnv := map[string][]top.Section{}
	for _, name := range envs {
		if byEnv[name], err = t.topOf(ctx, name); err != nil {
			return nil, err
		}
	}
	own := func(from, name string) []top.Section {
		return slices.DeleteFunc(slices.Clone(byEnv[from]), func(s top.Section) bool { return s.Env != name })
	}

	merged := &top.Top{}
	switch strategy := t.option("top_file_merging_strategy"); strategy {
	case "", "merge": // Base speaks for all, and each other environment for itself where base is silent.
		merged.Add(byEnv["base"], top.Replace)
		for _, name := range envs {
			if len(own("base", name)) == 0 {
				merged.Add(own(name, name), top.Replace)
			}
		}
	case "same":
		for _, name := range envs {
			from := name
			if len(byEnv[name]) == 0 {
				from = cmp.Or(t.option("default_top"), "base")
			}
			merged.Add(own(from, name), top.Replace)
		}
	case "merge_all":
		for _, name := range envs {
			merged.Add(byEnv[name], top.Join)
		}
	default:
		return nil, fmt.Errorf("top_file_merging_strategy: got %q, want merge, same or merge_all", strategy)
	}
	return merged.Sections, nil
}

// topOf returns the sections of an environment's top file, and of those that it includes.
func (t *Tree) topOf(ctx context.Context, saltenv string) (sections []top.Section, err error) {
	first, err := t.open(ctx, saltenv, "", top.Path(t.option("state_top")))
	if first == nil {
		return nil, err
	}
	queue := []*source{first}
	for i := 0; i < len(queue); i++ {
		file := queue[i]
		value, err := t.render(ctx, file)
		if err != nil {
			return nil, fmt.Errorf("the top file of env '%s' does not render: %w", saltenv, err)
		}
		parsed, err := top.Parse(value, file.File)
		if err != nil {
			return nil, err
		}
		sections = append(sections, parsed.Sections...)
		for _, pattern := range parsed.Includes {
			included, err := t.findAll(ctx, saltenv, pattern)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", file.File.Where("include", pattern), err)
			}
			for _, next := range included {
				if !slices.ContainsFunc(queue, func(s *source) bool { return s.path == next.path }) {
					queue = append(queue, next)
				}
			}
		}
	}
	return sections, nil
}

// findAll reads the files of a name or a glob. A glob may match none.
func (t *Tree) findAll(ctx context.Context, saltenv, pattern string) (found []*source, err error) {
	names, err := t.expand(ctx, saltenv, pattern)
	for _, name := range names {
		if !strings.ContainsAny(name, "*?[") {
			file, missing := t.find(ctx, saltenv, name)
			found, err = append(found, file), errors.Join(err, missing)
		}
	}
	return found, err
}
