package check

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/render"
	"github.com/brine-fleet/brine/internal/engine/top"
	"github.com/brine-fleet/brine/internal/lang/jinja"
	"github.com/brine-fleet/brine/internal/lang/jinja/syntax"
)

// readTemplate checks a file's Jinja in all its branches, and then what the file declares.
func (c *checker) readTemplate(u *unit, recipe render.Recipe) {
	body := []syntax.Node{&syntax.Text{Text: recipe.Source}}
	if slices.Contains(recipe.Stages, "jinja") {
		_, err := jinja.Parse(u.path, recipe.Source, recipe.Syntax)
		if bad, ok := errors.AsType[*jinja.Error](err); ok {
			if u.tree.isPillar { // A password with a brace in it is read as a tag.
				u.add(lacks("syntax", "", "invalid Jinja syntax, or a tag that Brine does not have"), place{line: bad.Line})
			} else if u.role != unknownRole || strings.HasPrefix(path.Ext(u.path), ".j") && path.Ext(u.path) != ".js" {
				u.add(lacks("syntax", "", "Jinja: %s", bad.Problem), place{line: bad.Line})
			}
			return
		}
		body, _ = syntax.Parse(recipe.Source, recipe.Syntax)
		(&templateReader{checker: c, unit: u, tested: testedFunctions(body)}).read(body, place{})
	}
	if u.role != slsRole && u.role != templateRole {
		return
	}
	isTop := u.path == top.Path(u.tree.cfg.StateTop)
	if !u.tree.isPillar && !isTop {
		c.readOutline(u, body)
	}
	isText := func(n syntax.Node) bool { _, ok := n.(*syntax.Text); return ok }
	if u.role == slsRole && len(body) == 1 && isText(body[0]) {
		c.readLiteral(u, recipe, isTop)
	}
}

// A templateReader checks the calls, filters and tests of one template.
type templateReader struct {
	*checker
	unit   *unit
	tested map[string]bool
}

func (r *templateReader) read(nodes []syntax.Node, at place) {
	syntax.Walk(func(node syntax.Node) bool {
		at.line = node.Line()
		switch n := node.(type) {
		case *syntax.If:
			for i, branch := range n.Branches {
				r.read([]syntax.Node{branch.Test}, at)
				r.read(branch.Body, at.within(n, i))
			}
			return false
		case *syntax.Call:
			r.call(n, at)
		case *syntax.Apply:
			r.apply(n, at)
		case *syntax.Import:
			r.imports(n.Template)
		case *syntax.Include:
			r.imports(n.Template)
		case *syntax.Extends:
			r.imports(n.Template)
		default:
			if name := functionOf(node); name != "" {
				r.refers(executionKind, name, at)
			}
		}
		return true
	}, nodes...)
}

func (r *templateReader) refers(kind, name string, at place) {
	r.unit.use(r.owner(kind, name))
	f := r.function(kind, name)
	if f != nil && r.tested[name] {
		f.Severity, f.Message = Note, f.Message+"; the template tests for it"
	}
	r.unit.add(f, at)
}

func (r *templateReader) call(n *syntax.Call, at place) {
	name := functionOf(n.Callee)
	for _, f := range r.callArguments(executionKind, name, len(n.Args.Pos), n.Args.Names) {
		r.unit.add(f, at)
	}
	kind := map[string]string{"saltutil.runner": runnerKind, "publish.runner": runnerKind, "saltutil.wheel": wheelKind}[name]
	if kind != "" && len(n.Args.Pos) > 0 && constant(n.Args.Pos[0]) != "" {
		r.refers(kind, constant(n.Args.Pos[0]), at)
	}
	if item, ok := n.Callee.(*syntax.Item); ok && isName(item.Object, "salt") && constant(item.Key) == "" {
		r.unit.add(lacks(executionKind, "", "the name of a function is computed").as(Note), at)
	}
}

func (r *templateReader) apply(n *syntax.Apply, at place) {
	check := func(name string, isTest bool) {
		if err := render.CheckFilter(name, isTest); err != nil {
			r.unit.add(lacks(map[bool]string{false: "filter", true: "test"}[isTest], name, "Jinja: %v", err), at)
		}
	}
	check(n.Name, n.IsTest)
	// These take the name of another filter or test.
	if i, takes := map[string]int{"map": 0, "select": 0, "reject": 0, "selectattr": 1, "rejectattr": 1}[n.Name]; takes && i < len(n.Args.Pos) {
		if name := constant(n.Args.Pos[i]); name != "" {
			check(name, n.Name != "map")
		}
	}
}

// imports follows a name, or one such as tplroot ~ "/map.jinja", whose start is taken for a folder above the file.
func (r *templateReader) imports(name syntax.Node) {
	joined, ok := name.(*syntax.Operation)
	if !ok {
		r.unit.use(r.template(r.unit, constant(name)))
		return
	}
	end := constant(joined.Operands[len(joined.Operands)-1])
	for dir := path.Dir(r.unit.path); dir != "." && end != ""; dir = path.Dir(dir) {
		r.unit.use(r.template(r.unit, path.Join(dir, end)))
	}
}

// functionOf returns the name in salt['a.b'] or salt.a.b, or "".
func functionOf(node syntax.Node) string {
	object, last := member(node)
	if isName(object, "salt") && strings.Contains(last, ".") {
		return last
	}
	if root, module := member(object); isName(root, "salt") && module != "" && last != "" && !strings.Contains(module, ".") {
		return module + "." + last
	}
	return ""
}

func member(node syntax.Node) (object syntax.Node, name string) {
	switch n := node.(type) {
	case *syntax.Attr:
		return n.Object, n.Name
	case *syntax.Item:
		return n.Object, constant(n.Key)
	}
	return nil, ""
}

func isName(node syntax.Node, name string) bool {
	n, ok := node.(*syntax.Name)
	return ok && n.Name == name
}

func constant(node syntax.Node) string {
	if n, ok := node.(*syntax.Const); ok {
		text, _ := n.Value.(string)
		return text
	}
	return ""
}

// testedFunctions returns those that a template asks after, with "in salt" or "is defined".
func testedFunctions(body []syntax.Node) map[string]bool {
	tested := map[string]bool{}
	syntax.Walk(func(node syntax.Node) bool {
		if n, ok := node.(*syntax.Compare); ok && strings.HasSuffix(n.Ops[0], "in") && isName(n.Operands[1], "salt") {
			tested[constant(n.Operands[0])] = true
		} else if n, ok := node.(*syntax.Apply); ok && n.IsTest && strings.HasSuffix(n.Name, "defined") {
			tested[functionOf(n.Subject)] = true
		}
		return true
	}, body...)
	return tested
}
