package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/states/modulestate"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/render"
)

// A reading is one way to have come through a file so far. Its indents count from 1, and 0 is not yet known.
type reading struct {
	text string // the line so far
	at   place

	topIndent, idIndent, declarationIndent int
	section                                string // include, exclude or extend; empty under an ID
	id                                     string
	idAt                                   place
	declaration
}

// A declaration is the state that is being read.
type declaration struct {
	function       string // only its module, until an item gives the rest
	declared       place
	certain        bool // it has the form of a state, where a data file may merely have a key with a dot
	argumentIndent int
	argument       string

	name           string // what the state's name is, if that is a function or a beacon
	named          place
	source, engine string
}

var (
	keyPattern      = lazyPattern(`^(?:"([^"]*)"|'([^']*)'|(.*?))\s*:(?:\s+(.*))?$`)
	functionPattern = lazyPattern(`^[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+$`)
	wordPattern     = lazyPattern(`^[A-Za-z_][\w.-]*$`)
	slotPattern     = lazyPattern(`__slot__:salt:([\w.]+)\(`)
)

// splitKey reads "key: value", or takes the whole text for a key.
func splitKey(text string) (key, value string, isPair bool) {
	match := keyPattern().FindStringSubmatch(text)
	if match == nil {
		return strings.Trim(text, `'"`), "", false
	}
	return match[1] + match[2] + match[3], strings.Trim(match[4], `'"`), true
}

func (o *outliner) endLine(r *reading) {
	line, at := r.text, r.at
	r.text, r.at = "", place{}
	text := strings.TrimLeft(line, " ")
	indent := len(line) - len(text) + 1
	text, _, _ = strings.Cut(text, " #")
	if text = strings.TrimSpace(text); strings.Trim(text, printed+" ") == "" || text[0] == '#' || text == "---" {
		return
	}
	item, isItem := strings.CutPrefix(text, "- ")
	key, value, isPair := splitKey(strings.TrimSpace(item))
	switch {
	case isItem && r.section == "include":
		o.unit.use(o.slsNamed(o.unit, cmp.Or(value, key)))
	case !isItem && (r.topIndent == 0 || indent <= r.topIndent):
		o.endDeclaration(r)
		*r = reading{topIndent: indent}
		if key != "include" && key != "exclude" && key != "extend" {
			o.beginID(r, indent, key, value, at)
		} else if r.section = key; o.unit.reacts {
			o.unit.add(lacks("syntax", key, "a reactor file cannot have %s", key), at)
		}
	case !isItem && r.section == "extend" && (r.idIndent == 0 || indent <= r.idIndent):
		o.endDeclaration(r)
		o.beginID(r, indent, key, value, at)
	case r.idIndent == 0:
	case !isItem && (r.declarationIndent == 0 || indent <= r.declarationIndent):
		o.endDeclaration(r)
		if r.declarationIndent = indent; value == "" || value[0] == '[' || value[0] == '&' {
			r.declaration = declaration{function: key, declared: at, certain: !isPair || value == "[]", name: r.id, named: r.idAt}
		}
	case isItem && r.function == "":
		r.declarationIndent = cmp.Or(r.declarationIndent, -1) // A list under an ID is data.
	case isItem && (r.argumentIndent == 0 || indent <= r.argumentIndent):
		r.argumentIndent = indent
		o.item(r, key, value, isPair, at)
	case r.argumentIndent == 0:
		r.declaration = declaration{}
	case key == "fun" && (r.argument == "onlyif" || r.argument == "unless"):
		o.refers(executionKind, value, "", at)
	case key == "mods":
		o.orchestrates(r, value)
	}
	if slot := slotPattern().FindStringSubmatch(value); slot != nil && r.function != "" {
		o.refers(executionKind, slot[1], "", at)
	}
}

func (o *outliner) beginID(r *reading, indent int, id, value string, at place) {
	r.idIndent, r.declarationIndent, r.id, r.idAt = indent, 0, id, at
	if module, _, _ := strings.Cut(value, "."); functionPattern().MatchString(value) && o.hasModule(stateKind, module) {
		r.declaration = declaration{function: value, declared: at, name: id, named: at}
	}
	if value != "" {
		r.declarationIndent = -1
	}
}

func (o *outliner) item(r *reading, key, value string, isPair bool, at place) {
	r.argument = key
	if !isPair {
		if !strings.Contains(r.function, ".") {
			r.function, r.declared = r.function+"."+key, at
		}
		return
	}
	r.certain = true
	kind, scope := namedBy(r.function)
	switch {
	case key == "name" && r.name != "":
		r.name, r.named = value, at
	case key == "names" || key == "beacon_module":
		r.name = ""
	case key == "source":
		r.source = value
	case key == "mods":
		o.orchestrates(r, value)
	case key == "template" && wordPattern().MatchString(value) && !isNone(value):
		r.engine = value
		o.unit.add(o.engine(r.function, value), at)
	case kind == executionKind && scope == "" && strings.Contains(key, "."):
		r.name = ""
		o.refers(kind, modulestate.FunctionOf(key), scope, at)
	}
	if !wordPattern().MatchString(key) || isNone(value) {
		return
	}
	if f := o.stateArgument(r.function, key); f != nil {
		o.arguments[at] = f
	} else {
		o.accepted[at.line] = true
	}
}

func isNone(value string) bool {
	return slices.Contains([]string{"null", "~", "none", "false"}, strings.ToLower(value))
}

// engine returns what is wrong with a state's template argument, or nil.
func (c *catalog) engine(function, name string) *Finding {
	if f := c.own(stateKind, function); f != nil && f.Takes("template") {
		if err := render.CheckEngine(name); err != nil {
			return lacks("renderer", name, "%v", err)
		}
	}
	return nil
}

// orchestrates follows the mods of a runner, which the master compiles.
func (o *outliner) orchestrates(r *reading, names string) {
	if strings.HasPrefix(r.function, "runner.state.") || r.function == "salt.runner" {
		for name := range strings.SplitSeq(names, ",") {
			o.unit.use(o.slsNamed(o.unit, strings.TrimSpace(name)))
		}
	}
}

func (o *outliner) refers(kind, name string, scope Scope, at place) {
	if !functionPattern().MatchString(name) && (kind != beaconKind || !wordPattern().MatchString(name)) {
		return
	}
	if scope != Minion {
		o.unit.use(o.owner(kind, name))
	}
	if f := o.function(kind, name); f != nil {
		f.Scope = scope
		o.unit.add(f, at)
	}
}

func (o *outliner) endDeclaration(r *reading) {
	d := r.declaration
	r.declaration = declaration{}
	module, _, _ := strings.Cut(d.function, ".")
	if !functionPattern().MatchString(d.function) || (!d.certain && !o.hasModule(stateKind, module)) {
		return
	}
	if kind, function, scope := reactionOf(d.function); kind != "" {
		o.unit.scope = o.unit.tree.scope
		if module == "caller" {
			o.unit.add(lacks("syntax", module, "Brine has no caller reactions, since only masters have a reactor"), d.declared)
		}
		o.refers(kind, function, scope, d.declared)
		return
	}
	if module == "salt" {
		o.unit.scope = o.unit.tree.scope
	}
	o.refers(stateKind, d.function, "", d.declared)
	if kind, scope := namedBy(d.function); kind != "" {
		o.refers(kind, d.name, scope, d.named)
	}
	if env, name, served := files.ParseURL(d.source, o.unit.env); served && d.engine == "jinja" && env == o.unit.env {
		o.unit.use(o.template(o.unit, name))
	}
}
