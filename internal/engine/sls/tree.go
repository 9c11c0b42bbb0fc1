package sls

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/render"
	"github.com/brine-fleet/brine/internal/engine/top"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
	"github.com/brine-fleet/brine/internal/lang/spelling"
)

// A Tree is the file server as one compilation reads it. Its settings are the Env's options.
type Tree struct {
	// Unrendered, if set, is told of each file that does not render, which then counts as empty.
	Unrendered func(Origin, error)

	env       fn.Env
	ownGrains func() *data.Map
	available map[string][]string // every SLS name of an environment, once it was needed
	nextOrder int
}

// NewTree reads nothing yet.
func NewTree(env fn.Env) *Tree {
	return &Tree{
		env: env, available: map[string][]string{}, nextOrder: firstOrder,
		ownGrains: sync.OnceValue(func() *data.Map { return env.Grains().Clone() }),
	}
}

// A Pick names SLS files of one environment, perhaps by a glob.
type Pick struct {
	Saltenv, Pattern string
	where            func() string // nil if no file asks for it
}

// A loader reads SLS files into a High, each once.
type loader struct {
	*Tree
	*High
	read  map[[2]string]bool // by environment and name
	depth int                // of includes
}

// Load renders the picked files, and all that they include. An error is Faults.
func (t *Tree) Load(ctx context.Context, picks []Pick) (*High, error) {
	l := loader{Tree: t, High: newHigh(), read: map[[2]string]bool{}}
	for _, pick := range picks {
		l.pick(ctx, pick)
	}
	return l.High, l.faults.orNil()
}

// LoadText is Load for one text that is not on the file server.
func (t *Tree) LoadText(ctx context.Context, name, saltenv string, text []byte) (*High, error) {
	l := loader{Tree: t, High: newHigh(), read: map[[2]string]bool{}}
	l.load(ctx, &source{Origin: Origin{SLS: name, Saltenv: saltenv, File: &top.File{Name: name, Text: text}}})
	return l.High, l.faults.orNil()
}

// pick loads what a pick names, and returns the names.
func (l loader) pick(ctx context.Context, p Pick) []string {
	fail := func(err error) {
		if p.where != nil {
			err = fmt.Errorf("%s: %w", p.where(), err)
		}
		l.faults = append(l.faults, err.Error())
	}
	names, err := l.expand(ctx, p.Saltenv, p.Pattern)
	if err != nil {
		fail(err)
	}
	for _, name := range names {
		if key := [2]string{p.Saltenv, strings.ReplaceAll(name, "/", ".")}; !l.read[key] {
			l.read[key] = true
			if file, err := l.find(ctx, p.Saltenv, name); err != nil {
				fail(err)
			} else {
				l.load(ctx, file)
			}
		}
	}
	return names
}

func (l loader) load(ctx context.Context, file *source) {
	value, err := l.render(ctx, file)
	content, isMap := value.(*data.Map)
	if err != nil {
		l.faults = append(l.faults, fmt.Sprintf("Rendering SLS '%s:%s' failed: %v", file.Saltenv, file.SLS, err))
		return
	} else if !isMap && data.Truthy(value) {
		l.fault(file.File.Name, "SLS '%s' does not render to a dictionary, but to a %s", file.SLS, data.TypeName(value))
	}
	own := l.declare(content, file.Origin)

	included, isList := data.Items(content.Value("include"))
	if !isList && content.Has("include") {
		l.fault(file.File.Where("include"), "include in SLS '%s' is not formed as a list", file.SLS)
	}
	if l.depth++; l.depth > top.MaxIncludeDepth && len(included) > 0 {
		l.fault(file.File.Where("include"), "%v", top.ErrTooDeep)
		return
	}
	var names []string
	for _, item := range included {
		if pick, err := file.include(item); err != nil {
			l.fault(file.File.Where("include", data.Str(item)), "%v", err)
		} else {
			names = append(names, l.pick(ctx, pick)...)
		}
	}
	l.includes[file.SLS] = names
	if l.env.Opts().Value("state_auto_order") != false {
		l.number(own) // After the includes, which so run first.
	}
}

// Number orders high data that comes from no tree as a file's is: as it was written.
func (h *High) Number() { (&Tree{nextOrder: firstOrder}).number(h.blocks) }

func (t *Tree) number(blocks []*block) {
	for _, b := range blocks {
		for _, d := range b.states {
			if !d.has("order") {
				d.items = append(slices.Clip(d.items), data.MapOf("order", t.nextOrder))
				t.nextOrder++
			}
		}
	}
}

// A source is a file that was read.
type source struct {
	Origin
	path string
}

// include reads one item of the file's include list.
func (s *source) include(item data.Value) (Pick, error) {
	saltenv := s.Saltenv
	if key, m := firstKey(item); m != nil {
		saltenv, item = key, m.Value(key)
	}
	written, isText := item.(string)
	if _, isNumber := item.(int); isNumber {
		written = data.Str(item)
	} else if !isText {
		return Pick{}, fmt.Errorf("include: got %s, want an SLS name", data.TypeName(item))
	}
	name := strings.TrimLeft(written, ".")
	if levels := len(written) - len(name); levels > 0 {
		parts := strings.Split(strings.ReplaceAll(s.SLS, "/", "."), ".")
		if strings.HasSuffix(s.path, "/init.sls") && parts[len(parts)-1] != "init" {
			parts = append(parts, "init")
		}
		if levels > len(parts) {
			return Pick{}, fmt.Errorf("the relative include '%s' in SLS '%s' goes beyond the top of the tree", written, s.SLS)
		}
		name = strings.TrimSuffix(strings.Join(append(parts[:len(parts)-levels], name), "."), ".")
	}
	return Pick{saltenv, name, func() string { return s.File.Where("include", written) }}, nil
}

// Available returns the names of an environment's SLS files.
func (t *Tree) Available(ctx context.Context, saltenv string) ([]string, error) {
	names, known := t.available[saltenv]
	if !known {
		listing, err := t.env.Files().List(ctx, saltenv, "")
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("environment '%s' cannot be listed: %w", saltenv, err)
		}
		names = listing.SLSNames()
		t.available[saltenv] = names
	}
	return names, nil
}

// expand returns the names that a glob matches, or else the pattern itself.
func (t *Tree) expand(ctx context.Context, saltenv, pattern string) ([]string, error) {
	if compiled := glob.Compile(pattern); compiled.HasWildcard() {
		all, err := t.Available(ctx, saltenv)
		if names := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !compiled.Match(name) }); err != nil || len(names) > 0 {
			return names, err
		}
	}
	return []string{pattern}, nil
}

func (t *Tree) find(ctx context.Context, saltenv, name string) (*source, error) {
	for _, path := range top.PathsOf(name) {
		if file, err := t.open(ctx, saltenv, name, path); file != nil || err != nil {
			return file, err
		}
	}
	return nil, errors.New(fmt.Sprintf("No matching sls found for '%s' in env '%s'", name, saltenv) + t.hint(ctx, saltenv, name))
}

// hint says why an SLS may be missing.
func (t *Tree) hint(ctx context.Context, saltenv, name string) string {
	all, _ := t.Available(ctx, saltenv)
	if meant := spelling.Nearest(strings.TrimSuffix(name, ".sls"), all); meant != "" {
		return fmt.Sprintf("; did you mean '%s'?", meant)
	}
	if envs, err := t.env.Files().Envs(ctx); err == nil && len(all) == 0 && !slices.Contains(envs, saltenv) {
		return "; the file server has no such environment"
	}
	return ""
}

// open returns nil for a file that is not there.
func (t *Tree) open(ctx context.Context, saltenv, name, path string) (*source, error) {
	text, err := t.env.Files().ReadFile(ctx, saltenv, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("%s in env '%s' cannot be read: %w", path, saltenv, err)
	}
	file := &top.File{Name: path, Text: text}
	if saltenv != "base" {
		file.Name = saltenv + ": " + path
	}
	return &source{Origin{name, saltenv, file}, path}, nil
}

func (t *Tree) render(ctx context.Context, file *source) (data.Value, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	value, err := render.Render(ctx, render.Request{
		Env: t.env, Files: t.env.Files(), Saltenv: file.Saltenv, SLS: file.SLS, Path: file.path, Text: file.File.Text, OwnGrains: t.ownGrains,
	})
	if err != nil && t.Unrendered != nil {
		t.Unrendered(file.Origin, err)
		return &data.Map{}, nil
	}
	return value, err
}
