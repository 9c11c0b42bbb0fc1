package syntax

import (
	"slices"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// tag reads a tag from its name to just before the end of its last part.
func (p *parser) tag() []Node {
	t := p.peek()
	if t.kind != tokenName {
		p.unexpected("the name of a tag")
	}
	p.next()
	line := at(t.line)
	switch t.text {
	case "print":
		var prints []Node
		p.separated(func() { prints = append(prints, &Print{p.here(), p.expression()}) })
		return prints
	case "profile":
		p.expect("as")
		return append([]Node{&Do{line, p.expression()}}, p.closedBody(t)...)
	case "load_yaml", "load_json", "load_text":
		return p.loadTag(t)
	case "import_yaml", "import_json", "import_text":
		imported := p.importTag(line)
		name := imported.Bindings[0].As
		return []Node{imported, &Set{line, &Name{line, name, true}, &Apply{
			at: line, Subject: &Name{line, name, false}, Name: strings.Replace(t.text, "import", "load", 1),
		}}}
	}
	return []Node{p.simpleTag(t, line)}
}

// simpleTag reads the tags that make one node.
func (p *parser) simpleTag(t token, line at) Node {
	switch t.text {
	case "if":
		return p.ifTag(t)
	case "for":
		return p.forTag(t)
	case "break", "continue":
		return &Jump{line, t.text == "break"}
	case "set":
		return p.setTag(t)
	case "do":
		return &Do{line, p.tuple(p.expression)}
	case "with":
		return p.withTag(t)
	case "filter":
		return &Capture{at: line, Filter: p.filters(p.filter(nil)), Body: p.closedBody(t)}
	case "autoescape":
		return &Autoescape{line, p.expression(), p.closedBody(t)}
	case "macro", "call":
		return p.macroTag(t)
	case "block":
		return p.blockTag(t)
	case "extends":
		return &Extends{line, p.expression()}
	case "include":
		return &Include{line, p.expression(), p.acceptPair("ignore", "missing"), p.withContext(true)}
	case "import":
		return p.importTag(line)
	case "from":
		return p.fromTag(line)
	}
	fail(t.line, "unknown tag '%s'%s", t.text, p.awaited())
	return nil
}

// separated reads items with commas between them, up to the end of the tag.
func (p *parser) separated(item func()) {
	for first := true; p.peek().kind != tokenTagEnd; first = false {
		if !first {
			p.expect(",")
		}
		item()
	}
}

func (p *parser) ifTag(t token) Node {
	n := &If{at: at(t.line)}
	end := "elif"
	for end == "elif" {
		branch := Branch{Test: p.tuple(p.or)}
		branch.Body, end = p.body(t, "elif", "else", "endif")
		n.Branches = append(n.Branches, branch)
	}
	if end == "else" {
		n.Branches = append(n.Branches, Branch{Body: p.closedBody(t)})
	}
	return n
}

func (p *parser) forTag(t token) Node {
	n := &For{at: at(t.line), Target: p.target()}
	p.expect("in")
	n.Source = p.tuple(p.or)
	if p.accept("if") {
		n.Test = p.expression()
	}
	n.Recursive = p.accept("recursive")
	var end string
	if n.Body, end = p.body(t, "endfor", "else"); end == "else" {
		n.Else = p.closedBody(t)
	}
	return n
}

func (p *parser) setTag(t token) Node {
	line := at(t.line)
	var target Node
	if p.second().is(".") {
		namespace := &Name{line, p.name(), false}
		p.next()
		target = &Attr{line, namespace, p.name()}
	} else {
		target = p.target()
	}
	if p.accept("=") {
		return &Set{line, target, p.tuple(p.expression)}
	}
	return &Capture{line, target, p.filters(nil), p.closedBody(t)}
}

func (p *parser) withTag(t token) Node {
	n := &With{at: at(t.line)}
	p.separated(func() {
		n.Targets = append(n.Targets, p.target())
		p.expect("=")
		n.Values = append(n.Values, p.expression())
	})
	n.Body = p.closedBody(t)
	return n
}

// target reads a name, or a tuple of targets.
func (p *parser) target() Node {
	target := p.tuple(p.primary)
	markTarget(target)
	return target
}

func markTarget(target Node) {
	if name, ok := target.(*Name); ok {
		name.Store = true
		return
	}
	tuple, ok := target.(*Collection)
	if !ok || tuple.Bracket != '(' {
		fail(target.Line(), "only a name, or a tuple of names, can be assigned to")
	}
	for _, item := range tuple.Items {
		markTarget(item)
	}
}

func (p *parser) variableName() string {
	if p.peek().is("true", "false", "none", "True", "False", "None") {
		p.unexpected("a name")
	}
	return p.name()
}

func (p *parser) macroTag(t token) Node {
	n := &Macro{at: at(t.line)}
	if t.text == "macro" {
		n.Name = p.variableName()
		p.signature(n)
	} else {
		if p.peek().is("(") {
			p.signature(n)
		}
		var ok bool
		if n.Call, ok = p.expression().(*Call); !ok {
			fail(t.line, "expected a call after 'call'")
		}
	}
	n.Body = p.closedBody(t)
	return n
}

func (p *parser) signature(n *Macro) {
	var names []string
	for p.expect("("); !p.accept(")"); {
		if len(names) > 0 {
			p.expect(",")
		}
		param := &Name{p.here(), p.variableName(), true}
		if slices.Contains(names, param.Name) {
			fail(param.Line(), "parameter '%s' is repeated", param.Name)
		}
		names, n.Params = append(names, param.Name), append(n.Params, param)
		if p.accept("=") {
			n.Defaults = append(n.Defaults, p.expression())
		} else if len(n.Defaults) > 0 {
			fail(param.Line(), "parameter '%s' has no default, but follows one that has", param.Name)
		}
	}
}

func (p *parser) blockTag(t token) Node {
	n := &Block{at: at(t.line), Name: p.name(), Scoped: p.accept("scoped"), Required: p.accept("required")}
	if p.peek().is("-") {
		fail(t.line, "a block's name cannot hold a hyphen: use an underscore")
	}
	n.Body = p.closedBody(t)
	for _, node := range n.Body {
		if text, ok := node.(*Text); n.Required && (!ok || strings.TrimFunc(text.Text, data.IsSpace) != "") {
			fail(node.Line(), "a required block can hold only comments and white space")
		}
	}
	p.accept(n.Name)
	return n
}

func (p *parser) withContext(byDefault bool) bool {
	return p.acceptPair("with", "context") || (!p.acceptPair("without", "context") && byDefault)
}

func (p *parser) importTag(line at) *Import {
	n := &Import{at: line, Template: p.expression()}
	p.expect("as")
	n.Bindings = []Binding{{As: p.variableName()}}
	n.WithContext = p.withContext(false)
	return n
}

func (p *parser) fromTag(line at) Node {
	n := &Import{at: line, Template: p.expression()}
	p.expect("import")
	for !p.peek().is("with", "without") || !p.second().is("context") {
		name := p.variableName()
		if strings.HasPrefix(name, "_") {
			fail(int(line), "'%s' cannot be imported, since it starts with an underscore", name)
		}
		binding := Binding{name, name}
		if p.accept("as") {
			binding.As = p.variableName()
		}
		if n.Bindings = append(n.Bindings, binding); !p.accept(",") {
			break
		}
	}
	n.WithContext = p.withContext(false)
	return n
}

// loadTag rewrites load_yaml and its like as Salt does: a hidden macro, whose text is filtered.
func (p *parser) loadTag(t token) []Node {
	line := at(t.line)
	p.expect("as")
	target := p.target()
	p.loads++
	macro := &Macro{at: line, Name: "_load." + strconv.Itoa(p.loads)}
	macro.Body, _ = p.body(t, "endload")
	text := &Call{at: line, Callee: &Name{line, macro.Name, false}}
	return []Node{macro, &Set{line, target, &Apply{at: line, Subject: text, Name: t.text}}}
}
