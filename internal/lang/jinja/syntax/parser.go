package syntax

import (
	"fmt"
	"slices"
	"strings"
)

// Parse returns the statements of a template. An error is an *Error.
func Parse(source string, o Options) (body []Node, err error) {
	if o, err = o.withDefaults(); err != nil {
		return nil, err
	}
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case *Error:
			body, err = nil, failure
		default:
			panic(failure)
		}
	}()
	p := parser{tokens: tokenize(source, o)}
	body = p.statements()
	checkDepth(body, 0)
	return body, nil
}

// checkDepth catches the long chains, such as a+b+c, that the parser builds without recursion.
func checkDepth(nodes []Node, depth int) {
	for _, node := range nodes {
		if node == nil {
			continue
		}
		if depth > MaxNesting {
			failTooDeep(node.Line())
		}
		checkDepth(node.Children(), depth+1)
	}
}

func failTooDeep(line int) { fail(line, "the template is nested more than %d levels deep", MaxNesting) }

type parser struct {
	tokens []token // those not yet read; the last is tokenEOF
	open   []openTag
	depth  int
	loads  int // load tags so far, to name their macros
}

type openTag struct {
	token
	ends []string
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) second() token { return p.tokens[min(1, len(p.tokens)-1)] }

func (p *parser) here() at { return at(p.peek().line) }

func (p *parser) next() token {
	t := p.tokens[0]
	if t.kind != tokenEOF {
		p.tokens = p.tokens[1:]
	}
	return t
}

// is reports whether t is one of the given words or operators.
func (t token) is(texts ...string) bool {
	return (t.kind == tokenName || t.kind == tokenOperator) && slices.Contains(texts, t.text)
}

func (p *parser) accept(text string) bool {
	found := p.peek().is(text)
	if found {
		p.next()
	}
	return found
}

// acceptPair reads two words, or neither.
func (p *parser) acceptPair(first, second string) bool {
	return p.second().is(second) && p.accept(first) && p.accept(second)
}

func (p *parser) unexpected(want string) {
	fail(p.peek().line, "expected %s, got %s", want, p.peek().describe())
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected("'" + text + "'")
	}
}

func (p *parser) expectEnd(kind tokenKind) {
	if p.peek().kind != kind {
		p.unexpected(token{kind: kind}.describe())
	}
	p.next()
}

func (p *parser) name() string {
	if p.peek().kind != tokenName {
		p.unexpected("a name")
	}
	return p.next().text
}

// descend counts a level of recursion, which the caller ends with ascend.
func (p *parser) descend() {
	if p.depth++; p.depth > MaxNesting {
		failTooDeep(p.peek().line)
	}
}

func (p *parser) ascend() { p.depth-- }

// statements reads to the end of the template, or to the name of a tag that ends the open one.
func (p *parser) statements() []Node {
	p.descend()
	defer p.ascend()
	var body []Node
	for {
		switch t := p.next(); t.kind {
		case tokenData:
			body = append(body, &Text{at(t.line), t.text})
		case tokenPrintStart:
			body = append(body, &Print{p.here(), p.tuple(p.expression)})
			p.expectEnd(tokenPrintEnd)
		case tokenTagStart:
			if len(p.open) > 0 && p.peek().is(p.open[len(p.open)-1].ends...) {
				return body
			}
			body = append(body, p.tag()...)
			p.expectEnd(tokenTagEnd)
		default:
			if len(p.open) > 0 {
				fail(t.line, "unexpected end of the template%s", p.awaited())
			}
			return body
		}
	}
}

// body reads from the end of a tag's own words through the name of the tag that ends it.
func (p *parser) body(tag token, ends ...string) (body []Node, end string) {
	p.accept(":")
	p.expectEnd(tokenTagEnd)
	p.open = append(p.open, openTag{tag, ends})
	body = p.statements()
	p.open = p.open[:len(p.open)-1]
	return body, p.next().text
}

// closedBody is body for a tag that only its own end tag ends.
func (p *parser) closedBody(tag token) []Node {
	body, _ := p.body(tag, "end"+tag.text)
	return body
}

// awaited says which tag is open, for the end of an error.
func (p *parser) awaited() string {
	if len(p.open) == 0 {
		return ""
	}
	tag := p.open[len(p.open)-1]
	return fmt.Sprintf(": the '%s' on line %d needs '%s'", tag.text, tag.line, strings.Join(tag.ends, "' or '"))
}
