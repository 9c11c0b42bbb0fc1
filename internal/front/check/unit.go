package check

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/engine/render"
	"github.com/brine-fleet/brine/internal/engine/top"
)

// A role is what a file is for.
type role int

const (
	unknownRole  role = iota // it may be a template
	templateRole             // another file imports it, or has it rendered
	slsRole
	pythonRole
	otherRole
)

// maxGuessed bounds a file that is read only because it may be a template.
const maxGuessed = 512 << 10

type unitKey struct {
	tree      *tree
	env, path string
}

// A unit is one file. Its findings wait until it is known whether the master needs it.
type unit struct {
	unitKey
	role   role
	scope  Scope
	reacts bool
	readAs role
	isRead bool

	functions map[string]bool // those of a Python file
	sum       [sha256.Size]byte
	findings  []Finding
	uses      []*unit
	name      func() string
}

// A place is a line, and the branches of a template that lead to it.
type place struct {
	line        int
	conditional bool
	untaken     bool // they are for another system, or another version of Salt
}

func (c *checker) unitAt(t *tree, env, name string) *unit {
	key := unitKey{t, env, name}
	if c.units[key] == nil {
		u := &unit{unitKey: key, scope: Minion, name: sync.OnceValue(func() string { return t.nameOf(env, name) })}
		if t.isPillar {
			u.scope = t.scope
		}
		c.units[key], c.queue = u, append(c.queue, u)
	}
	return c.units[key]
}

func (u *unit) add(f *Finding, at place) {
	if f == nil {
		return
	}
	if f.Line, f.Conditional = at.line, at.conditional; at.untaken && !u.tree.isPillar {
		f.Severity, f.Message = Note, f.Message+"; no Linux minion of Brine's takes this branch"
	}
	u.findings = append(u.findings, *f)
}

func (u *unit) use(other *unit) {
	if other != nil {
		u.uses = append(u.uses, other)
	}
}

func (u *unit) read(ctx context.Context) []byte {
	text, err := u.tree.files.ReadFile(ctx, u.env, u.path)
	if err != nil {
		u.add(lacks("file", "", "it cannot be read: %v", err).as(Unchecked), place{})
	}
	return text
}

// guess returns the text of a file that no other is known to render, if it looks like one of Salt's templates.
func (u *unit) guess(ctx context.Context) []byte {
	file, err := u.tree.files.Open(ctx, u.env, u.path)
	if err != nil {
		return nil
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxGuessed))
	if len(text) == maxGuessed || !utf8.Valid(text) || slices.Contains([]string{".md", ".rst", ".example"}, path.Ext(u.path)) {
		return nil
	}
	if slices.Contains([]string{".jinja", ".jinja2", ".j2"}, path.Ext(u.path)) || saltTag().Match(text) {
		return text
	}
	return nil
}

var saltTag = lazyPattern(`\{[{%][^}]*\b(?:salt|pillar|grains)[\[.]|\{%-?\s*(?:from|import_yaml|import_json) `)

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// readUnits reads every file, and reports what each lacks.
func (c *checker) readUnits(ctx context.Context) {
	imports := map[string][]foreignImport{}
	c.dropNestedPillars()
	for again := true; again && ctx.Err() == nil; { // Reading one file may show that another is a template.
		again = false
		for _, u := range c.queue {
			if !u.isRead || u.readAs != u.role {
				u.isRead, u.readAs, again = true, u.role, true
				c.readUnit(ctx, u, imports)
			}
		}
	}
	c.checkImports(ctx, imports)
	var spread func(u *unit)
	spread = func(u *unit) {
		for _, used := range u.uses {
			if used.scope != Master {
				used.scope = Master
				spread(used)
			}
		}
	}
	for _, u := range c.queue {
		if u.scope == Master {
			spread(u)
		}
	}
	c.publish()
}

// dropNestedPillars keeps a pillar tree that lies inside the state tree from being read as states.
func (c *checker) dropNestedPillars() {
	pillars := map[string]bool{}
	for _, u := range c.queue {
		if u.tree.isPillar && u.role == slsRole {
			pillars[u.name()] = true
		}
	}
	for _, u := range c.queue {
		if len(pillars) > 0 && !u.tree.isPillar && u.role == slsRole && pillars[u.name()] {
			u.role = otherRole
		}
	}
}

func (c *checker) readUnit(ctx context.Context, u *unit, imports map[string][]foreignImport) {
	var text []byte
	switch u.role {
	case otherRole:
	case unknownRole:
		text = u.guess(ctx)
	default:
		u.findings, u.uses = nil, nil
		text = u.read(ctx)
	}
	if text == nil {
		return
	}
	u.sum = sha256.Sum256(text)
	recipe, err := render.RecipeOf(text, u.role == slsRole, u.tree.cfg.Opts)
	if !u.tree.isPillar && u.role == slsRole {
		c.vocabulary.learn(recipe.Source)
	}
	switch {
	case u.role == pythonRole:
		c.readPython(u, recipe.Source, imports)
	case !utf8.Valid(text) && u.role == slsRole && (bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff"))):
		u.add(lacks("syntax", "", "it is in UTF-16; save it as UTF-8"), place{})
	case err != nil:
		if strings.HasPrefix(recipe.Source, "#!") { // Otherwise a setting is at fault, and has been reported.
			u.add(lacks("renderer", "", "%v", err), place{line: 1})
		}
	case slices.Contains(recipe.Stages, "py"):
		u.add(lacks("renderer", "py", "what a Python SLS returns is not checked").as(Unchecked), place{line: 1})
		c.readPython(u, recipe.Source, imports)
	default:
		if slices.Contains(recipe.Stages, "gpg") {
			u.add(lacks("renderer", "gpg", "its values are not decrypted in a check").as(Unchecked), place{line: 1})
		}
		c.readTemplate(u, recipe)
	}
}

// publish files the units' findings. A file that is the same in several environments counts once.
func (c *checker) publish() {
	type content struct {
		tree  *tree
		path  string
		sum   [sha256.Size]byte
		scope Scope
	}
	first := map[content]*unit{}
	for _, u := range c.queue {
		key := content{u.tree, u.path, u.sum, u.scope}
		if twin := first[key]; twin != nil {
			u.name = twin.name
			continue
		}
		if first[key] = u; u.sum != ([sha256.Size]byte{}) {
			c.report.Files++
		}
		for _, f := range u.findings {
			if u.role == unknownRole && f.Kind != executionKind && f.Severity == Error {
				f.Severity, f.Message = Warning, f.Message+"; this matters if the file is a template"
			}
			c.found.add(&f, u.scope, u.name(), f.Line)
		}
	}
}

// template returns the file that another renders, if the tree has it.
func (c *checker) template(from *unit, name string) *unit {
	if strings.HasPrefix(name, "./") || strings.HasPrefix(name, "../") {
		name = path.Join(path.Dir(from.path), name)
	}
	u := c.units[unitKey{from.tree, from.env, path.Clean(name)}]
	if u != nil && u.role == unknownRole {
		u.role = templateRole
	}
	return u
}

// slsNamed returns the file of an SLS name, which may be relative, if the tree has it.
func (c *checker) slsNamed(from *unit, name string) *unit {
	if bare := strings.TrimLeft(name, "."); bare != name {
		name = path.Join(from.path, strings.Repeat("../", len(name)-len(bare)), bare)
	}
	for _, file := range top.PathsOf(name) {
		if u := c.units[unitKey{from.tree, from.env, file}]; u != nil {
			return u
		}
	}
	return nil
}
