package syntax

import (
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// maxNumberLength keeps a literal within what arithmetic accepts.
const maxNumberLength = 1000

// tuple reads one item, or several with commas, which need no brackets.
func (p *parser) tuple(item func() Node) Node {
	line := p.here()
	first := item()
	if !p.peek().is(",") {
		return first
	}
	items := []Node{first}
	for p.accept(",") && p.peek().kind != tokenPrintEnd && p.peek().kind != tokenTagEnd && !p.peek().is(")") {
		items = append(items, item())
	}
	return &Collection{line, '(', items}
}

func (p *parser) expression() Node {
	p.descend()
	defer p.ascend()
	line := p.here()
	n := p.or()
	for p.accept("if") {
		conditional := &Conditional{at: line, Then: n, Test: p.or()}
		if p.accept("else") {
			conditional.Else = p.expression()
		}
		n = conditional
	}
	return n
}

// chain reads operands joined by operators of one precedence, which group to the left.
func (p *parser) chain(operand func() Node, ops ...string) Node {
	line := p.here()
	n := operand()
	for p.peek().is(ops...) {
		n = &Operation{line, p.next().text, []Node{n, operand()}}
	}
	return n
}

func (p *parser) or() Node { return p.chain(p.and, "or") }

func (p *parser) and() Node { return p.chain(p.not, "and") }

func (p *parser) not() Node {
	if p.peek().is("not") {
		return p.prefixed(p.not)
	}
	return p.compare()
}

func (p *parser) prefixed(operand func() Node) Node {
	p.descend()
	defer p.ascend()
	return &Operation{p.here(), p.next().text, []Node{operand()}}
}

func (p *parser) compare() Node {
	line := p.here()
	first := p.sum()
	var ops []string
	var rest []Node
	for {
		switch {
		case p.peek().is("==", "!=", "<", "<=", ">", ">=", "in"):
			ops = append(ops, p.next().text)
		case p.acceptPair("not", "in"):
			ops = append(ops, "not in")
		case ops == nil:
			return first
		default:
			return &Compare{line, ops, append([]Node{first}, rest...)}
		}
		rest = append(rest, p.sum())
	}
}

func (p *parser) sum() Node { return p.chain(p.concat, "+", "-") }

func (p *parser) concat() Node {
	line := p.here()
	first := p.product()
	if !p.peek().is("~") {
		return first
	}
	operands := []Node{first}
	for p.accept("~") {
		operands = append(operands, p.product())
	}
	return &Operation{line, "~", operands}
}

func (p *parser) product() Node { return p.chain(p.power, "*", "/", "//", "%") }

// power groups to the left, and binds less tightly than a sign. Both differ from Python.
func (p *parser) power() Node { return p.chain(p.filtered, "**") }

func (p *parser) filtered() Node {
	n := p.signed()
	for {
		switch {
		case p.accept("|"):
			n = p.filter(n)
		case p.accept("is"):
			n = p.test(n)
		case p.peek().is("("):
			n = &Call{p.here(), n, p.arguments()}
		default:
			return n
		}
	}
}

func (p *parser) signed() Node {
	if p.peek().is("-", "+") {
		return p.prefixed(p.signed)
	}
	return p.postfix(p.primary())
}

func (p *parser) primary() Node {
	line := p.here()
	switch t := p.peek(); {
	case t.is("true", "True", "false", "False"):
		return &Const{line, p.next().is("true", "True")}
	case p.accept("none") || p.accept("None"):
		return &Const{line, nil}
	case t.kind == tokenName:
		return &Name{line, p.name(), false}
	case t.kind == tokenString:
		var text strings.Builder
		for p.peek().kind == tokenString {
			text.WriteString(p.next().text)
		}
		return &Const{line, text.String()}
	case t.kind == tokenInt || t.kind == tokenFloat:
		return &Const{line, number(p.next())}
	case p.acceptPair("(", ")"):
		return &Collection{line, '(', nil}
	case p.accept("("):
		n := p.tuple(p.expression)
		p.expect(")")
		return n
	case t.is("[", "{"):
		return p.collection()
	}
	p.unexpected("an expression")
	return nil
}

func number(t token) any {
	if len(t.text) > maxNumberLength {
		fail(t.line, "a number has more than %d digits", maxNumberLength)
	}
	if t.kind == tokenFloat {
		f, _ := strconv.ParseFloat(t.text, 64) // Out of range is infinite, as in Python.
		return f
	}
	if n, err := strconv.ParseInt(t.text, 0, 0); err == nil {
		return int(n)
	}
	n, _ := new(big.Int).SetString(t.text, 0)
	return n
}

// bracketed reads items up to the closing bracket. A comma may follow the last.
func (p *parser) bracketed(closing string, item func()) {
	for !p.accept(closing) {
		if item(); !p.peek().is(closing) && !p.accept(",") {
			p.unexpected("',' or '" + closing + "'")
		}
	}
}

func (p *parser) collection() Node {
	n := &Collection{at: p.here(), Bracket: p.next().text[0]}
	if n.Bracket == '[' {
		p.bracketed("]", func() { n.Items = append(n.Items, p.expression()) })
		return n
	}
	p.bracketed("}", func() {
		key := p.expression()
		p.expect(":")
		n.Items = append(n.Items, key, p.expression())
	})
	return n
}

func (p *parser) postfix(n Node) Node {
	for {
		switch line := p.here(); {
		case p.accept("."):
			if p.peek().kind == tokenInt {
				n = &Item{line, n, p.primary()}
			} else {
				n = &Attr{line, n, p.name()}
			}
		case p.accept("["):
			n = p.subscript(line, n)
			p.expect("]")
		case p.peek().is("("):
			n = &Call{line, n, p.arguments()}
		default:
			return n
		}
	}
}

func (p *parser) subscript(line at, object Node) Node {
	optional := func() Node {
		if p.peek().is(":", "]") {
			return nil
		}
		return p.expression()
	}
	first := optional()
	switch {
	case p.accept(":"):
		n := &Slice{at: line, Object: object, Start: first, Stop: optional()}
		if p.accept(":") {
			n.Step = optional()
		}
		return n
	case first == nil:
		return &Item{line, object, &Collection{line, '(', nil}}
	case p.peek().is(","):
		key := &Collection{line, '(', []Node{first}}
		for p.accept(",") {
			key.Items = append(key.Items, p.expression())
		}
		return &Item{line, object, key}
	}
	return &Item{line, object, first}
}

func (p *parser) arguments() Args {
	var a Args
	p.expect("(")
	p.bracketed(")", func() {
		switch t := p.peek(); {
		case a.StarStar != nil:
			fail(t.line, "no argument can follow one with **")
		case p.accept("**"):
			a.StarStar = p.expression()
		case a.Star == nil && p.accept("*"):
			a.Star = p.expression()
		case t.kind == tokenName && p.acceptPair(t.text, "="):
			if slices.Contains(a.Names, t.text) {
				fail(t.line, "keyword argument '%s' is repeated", t.text)
			}
			a.Names, a.Named = append(a.Names, t.text), append(a.Named, p.expression())
		case a.Star != nil || a.Names != nil:
			fail(t.line, "a positional argument cannot follow a keyword argument or one with *")
		default:
			a.Pos = append(a.Pos, p.expression())
		}
	})
	return a
}

// filters reads any number of "|filter".
func (p *parser) filters(subject Node) Node {
	for p.accept("|") {
		subject = p.filter(subject)
	}
	return subject
}

func (p *parser) filter(subject Node) *Apply {
	n := &Apply{at: p.here(), Subject: subject, Name: p.name()}
	for p.accept(".") {
		n.Name += "." + p.name()
	}
	if p.peek().is("(") {
		n.Args = p.arguments()
	}
	return n
}

func (p *parser) test(subject Node) Node {
	negated := p.accept("not")
	bracketed := p.second().is("(")
	n := p.filter(subject)
	n.IsTest = true
	switch t := p.peek(); {
	case bracketed || t.is("else", "or", "and"):
	case t.is("is"):
		fail(t.line, "tests cannot be chained with 'is'")
	case t.kind == tokenName || t.kind == tokenString || t.kind == tokenInt || t.kind == tokenFloat || t.is("[", "{"):
		n.Args.Pos = []Node{p.postfix(p.primary())}
	}
	if negated {
		return &Operation{n.at, "not", []Node{n}}
	}
	return n
}
