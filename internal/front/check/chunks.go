package check

import (
	"errors"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/states/modulestate"
	"github.com/brine-fleet/brine/internal/engine/render"
	"github.com/brine-fleet/brine/internal/engine/sls"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/engine/top"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

// readLiteral checks a file with no Jinja as the compilers read it, in whatever style it is written.
func (c *checker) readLiteral(u *unit, recipe render.Recipe, isTop bool) {
	if !slices.Contains(recipe.Stages, "yaml") && !slices.Contains(recipe.Stages, "json") {
		return
	}
	source := recipe.Source
	if strings.Contains(source, "{#") || strings.Contains(source, "{%") {
		return // Jinja takes a part of it away.
	}
	value, err := yaml.Load([]byte(source))
	if bad, ok := errors.AsType[*yaml.Error](err); ok && slices.Contains(recipe.Stages, "yaml") {
		if u.tree.isPillar {
			u.add(lacks("syntax", "", "invalid YAML"), place{line: bad.Line})
		} else {
			u.add(lacks("syntax", "", "invalid YAML: %s", bad.Problem), place{line: bad.Line})
		}
	}
	content, _ := value.(*data.Map)
	file := &top.File{Text: []byte(source)}
	addAt := func(f *Finding, where string) {
		_, line := splitPlace(where)
		if f != nil && !slices.ContainsFunc(u.findings, func(known Finding) bool { return known.Kind == f.Kind && known.Name == f.Name && f.Name != "" }) {
			u.add(f, place{line: line})
		}
	}
	switch {
	case isTop:
		c.readTop(u, content, file, addAt)
	case u.tree.isPillar:
		c.assigned(content, func(f *Finding, section, name string) { addAt(f, file.Where(section, name)) })
	case !u.reacts:
		high, _ := sls.Declared(content)
		chunks, _ := high.Chunks() // A file of another shape is data, unless a minion's highstate shows otherwise.
		for _, chunk := range chunks {
			kind, _, _ := reactionOf(chunk.Module + "." + chunk.Function)
			if chunk.File = file; kind == "" && chunk.Function != sls.NoFunction && (c.hasModule(stateKind, chunk.Module) || chunk.Name != chunk.ID) {
				c.checkChunk(chunk, func(f *Finding, word string) { addAt(f, chunk.Where(word)) })
			}
		}
	}
}

func (c *checker) readTop(u *unit, content *data.Map, file *top.File, addAt func(*Finding, string)) {
	if content == nil {
		return
	}
	parsed, err := top.Parse(content, file)
	if err != nil {
		where, problem, _ := strings.Cut(err.Error(), ": ")
		addAt(lacks("syntax", "", "%s", problem), where)
		return
	}
	for _, section := range parsed.Sections {
		for _, entry := range section.Entries {
			if _, err := target.Parse(entry.Target, u.tree.cfg.Nodegroups); err != nil {
				addAt(lacks("target", entry.Target.Expr, "target '%s': %v", entry.Target.Expr, err), file.Where(section.Env, entry.Target.Expr))
			}
		}
	}
}

// checkChunk reports what is wrong with a compiled state, each with the word of its file that is at fault.
func (c *catalog) checkChunk(chunk *sls.Chunk, report func(f *Finding, word string)) {
	say := func(f *Finding, word string) {
		if f != nil {
			report(f, word)
		}
	}
	function := chunk.Module + "." + chunk.Function
	say(c.function(stateKind, function), function)
	f := c.own(stateKind, function)
	if f == nil {
		return
	}
	kind, scope := namedBy(function)
	refers := func(name string) {
		if lacking := c.function(kind, name); lacking != nil {
			lacking.Scope = scope
			report(lacking, name)
		}
	}
	byName := kind != "" && !chunk.Low.Has("beacon_module")
	for key, value := range chunk.Low.All() {
		argument := data.Str(key)
		if value != nil && !f.Takes(argument) && !strings.HasPrefix(argument, "__") {
			say(c.stateArgument(function, argument), argument)
		}
		if kind == executionKind && scope == "" && strings.Contains(argument, ".") {
			byName = false
			refers(modulestate.FunctionOf(argument))
		}
	}
	if byName {
		refers(chunk.Name)
	}
	if engine, _ := chunk.Low.Value("template").(string); !isNone(engine) && engine != "" {
		say(c.engine(function, engine), engine)
	}
	if err := state.CheckValues(f, chunk); err != nil && chunk.Low.Value("use") == nil {
		report(lacks("value", function+" "+err.Error(), "%s: %v", function, err), function)
	}
}
