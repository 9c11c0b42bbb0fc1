package pillar

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/top"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// addNamed merges into pillar the files that a name or a glob in the top stands for.
func (e *environment) addNamed(ctx context.Context, pillar *data.Map, pattern string, where func() string) error {
	found, err := e.find(ctx, pattern)
	if err != nil {
		return err
	}
	if len(found) == 0 && !e.mayBeMissing(pattern) {
		return e.missing(where(), pattern)
	}
	for _, file := range found {
		content, err := e.compileSLS(ctx, file, nil)
		if err != nil {
			return err
		}
		e.merger.into(pillar, content)
	}
	return nil
}

// mayBeMissing follows Salt, where ignore_missing covers a name throughout its environment.
func (e *environment) mayBeMissing(name string) bool {
	return slices.ContainsFunc(e.entries, func(entry top.Entry) bool { return entry.IgnoreMissing && slices.Contains(entry.Names, name) })
}

// compileSLS renders a file, and merges it with what it includes.
func (e *environment) compileSLS(ctx context.Context, file *source, defaults *data.Map) (*data.Map, error) {
	value, err := e.render(ctx, file, file.sls, defaults)
	if err != nil {
		return nil, err
	}
	own, isMap := value.(*data.Map)
	if !isMap && data.Truthy(value) {
		return nil, failure(fmt.Errorf("%s: SLS '%s' does not render to a dictionary, but to a %s", file.Name, file.sls, data.TypeName(value)))
	}
	if e.rendered == nil {
		e.rendered = map[string]*data.Map{}
	}
	e.rendered[file.sls] = own
	declared, found := own.GetText("include")
	if !found {
		return own, nil
	}
	own.Delete("include")
	parts, err := e.included(ctx, file, declared, defaults)
	if err != nil {
		return nil, err
	}
	if e.cfg.PillarIncludesOverride {
		parts = slices.Insert(parts, 0, own)
	} else {
		parts = append(parts, own)
	}
	content := parts[0].Copy()
	for _, part := range parts[1:] {
		e.merger.into(content, part)
	}
	return content, nil
}

// included returns the content of each file in an include list. As in Salt, a file is rendered for
// the first include only, and later ones get its own keys from then, which also ends a cycle.
func (e *environment) included(ctx context.Context, from *source, declared data.Value, defaults *data.Map) (parts []*data.Map, err error) {
	items, isList := data.Items(declared)
	if !isList {
		return nil, failure(fmt.Errorf("%s: include: got %s, want a list", from.Where("include"), data.TypeName(declared)))
	}
	e.depth++
	defer func() { e.depth-- }()
	if e.depth > top.MaxIncludeDepth && len(items) > 0 {
		return nil, failure(fmt.Errorf("%s: %w", from.Where("include"), top.ErrTooDeep))
	}
	for _, item := range items {
		inc, err := parseInclude(item, defaults)
		if err != nil {
			return nil, failure(fmt.Errorf("%s: include: %w", from.Where("include"), err))
		}
		defaults = inc.defaults // As in Salt, they hold until an item has options of its own.
		found, err := e.findIncluded(ctx, from, inc.name)
		if err != nil {
			return nil, err
		}
		for _, file := range found {
			content, done := e.rendered[file.sls]
			if !done {
				if content, err = e.compileSLS(ctx, file, defaults); err != nil {
					return nil, err
				}
			}
			if content.Len() > 0 {
				parts = append(parts, nest(content, inc.key))
			}
		}
	}
	return parts, nil
}

// findIncluded resolves leading dots against the including file. If nothing is there, Salt takes
// the name from the top of the tree.
func (e *environment) findIncluded(ctx context.Context, from *source, name string) ([]*source, error) {
	bare := strings.ReplaceAll(strings.TrimLeft(name, "."), "/", ".")
	candidates, folders := []string{bare}, strings.Split(from.path, "/")
	if dots := len(name) - len(bare); dots > 0 && dots < len(folders) {
		candidates = []string{strings.Join(folders[:len(folders)-dots], ".") + "." + bare, bare}
	}
	for _, candidate := range candidates {
		if found, err := e.find(ctx, candidate); len(found) > 0 || err != nil {
			return found, err
		}
	}
	if e.mayBeMissing(candidates[0]) {
		return nil, nil
	}
	where := from.Where("include", name)
	full := e.missing(where, candidates[0])
	return nil, &compileError{where + ": an included SLS is not available in " + e.label(), Brief(full), full}
}

// An include is one item of an include list.
type include struct {
	name, key string
	defaults  *data.Map
}

func parseInclude(item data.Value, inherited *data.Map) (include, error) {
	if name, ok := item.(string); ok {
		return include{name: name, defaults: inherited}, nil
	}
	named, _ := item.(*data.Map)
	if named.Len() == 0 {
		return include{}, fmt.Errorf("got an item of type %s, want an SLS name", data.TypeName(item))
	}
	name, value := named.Entry(0)
	options, isMap := value.(*data.Map)
	if !isMap {
		return include{}, errors.New("want a map with key or defaults, indented under the SLS name")
	}
	defaults, isMap := options.Value("defaults").(*data.Map)
	if !isMap && options.Value("defaults") != nil {
		return include{}, errors.New("defaults must be a map")
	}
	return include{name: data.Str(name), key: text(options, "key"), defaults: defaults}, nil
}

// nest places content under a path such as a:b.
func nest(content *data.Map, path string) *data.Map {
	if path == "" {
		return content
	}
	for _, key := range slices.Backward(strings.Split(path, ":")) {
		content = data.MapOf(key, content)
	}
	return content
}
