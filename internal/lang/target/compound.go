package target

import (
	"fmt"
	"iter"
	"strings"
	"unicode"

	"github.com/brine-fleet/brine/internal/lang/spelling"
)

// An expression is a compound target being parsed. Its last token is an endToken.
//
//	or      = and { "or" and }
//	and     = operand { "and" operand | "not" operand }
//	operand = "not" operand | "(" or ")" | term
type expression struct {
	*parser
	list []token
	at   int
}

func (p *parser) compound(words iter.Seq[word]) (*node, *SyntaxError) {
	e := &expression{parser: p}
	var last word
	for last = range words {
		for t := range last.tokens {
			if p.tokens++; p.tokens > maxTokens {
				return nil, t.fault(tooBigHint, "the target has more than %d words", maxTokens)
			}
			e.list = append(e.list, t)
		}
	}
	e.list = append(e.list, token{last.end(), endToken})
	root, err := e.or()
	if err == nil && e.peek().kind != endToken {
		return nil, e.unexpected()
	}
	return root, err
}

func (e *expression) peek() token { return e.list[e.at] }

func (e *expression) take(kind tokenKind) bool {
	found := e.peek().kind == kind
	if found {
		e.at++
	}
	return found
}

func (e *expression) or() (*node, *SyntaxError) {
	var operands []*node
	for more := true; more; more = e.take(orToken) {
		operand, err := e.and()
		if err != nil {
			return nil, err
		}
		operands = append(operands, operand)
	}
	return newOr(operands), nil
}

func (e *expression) and() (*node, *SyntaxError) {
	var operands []*node
	for more := true; more; more = e.take(andToken) || e.peek().kind == notToken {
		operand, err := e.operand()
		if err != nil {
			return nil, err
		}
		operands = append(operands, operand)
	}
	return newAnd(operands), nil
}

func (e *expression) operand() (*node, *SyntaxError) {
	t := e.peek()
	switch {
	case e.take(termToken):
		return e.prefixedTerm(t.word)
	case e.take(notToken):
		operand, err := e.nested(t.word, e.operand)
		if err != nil {
			return nil, err
		}
		return newNot(operand), nil
	case !e.take(openToken):
		return nil, e.missingOperand()
	}
	inner, err := e.nested(t.word, e.or)
	switch {
	case err != nil || e.take(closeToken):
		return inner, err
	case e.peek().kind == endToken:
		return nil, t.fault(`add ")" at the end of a word, with a space before any operator after it`, `"(" is never closed`)
	}
	return nil, e.unexpected()
}

func (e *expression) prefixedTerm(w word) (*node, *SyntaxError) {
	if i := gluedOperator(w.text); i >= 0 { // As one term it would match nothing, and under "not" everything.
		return nil, w.from(i).fault("put a space before the operator", `an operator follows ")" with no space`)
	}
	prefix := prefixOf(w.text)
	if prefix.length == 0 {
		return e.term("glob", w.text, w, "")
	}
	kind, written := prefixType(prefix.letter), w.text[:prefix.length]
	switch {
	case kind == "":
		return nil, w.fault(prefixHint(prefix.letter), "%s is not a known prefix", quoted(written))
	case w.text == written:
		return nil, w.end().fault(`write the pattern straight after the "@", with no space`, "%s has nothing after it", quoted(written))
	case kind == "list":
		w.text = e.continueList(w.text)
	}
	return e.term(kind, w.text, w.from(prefix.length), prefix.delimiter)
}

// continueList takes in the bare words that follow a comma, as in "L@web1, web2".
func (e *expression) continueList(text string) string {
	parts := []string{text}
	for strings.HasSuffix(parts[len(parts)-1], ",") && e.peek().kind == termToken && prefixOf(e.peek().text).length == 0 {
		parts = append(parts, e.peek().text)
		e.at++
	}
	return strings.Join(parts, " ")
}

func prefixHint(letter rune) string {
	switch upper := unicode.ToUpper(letter); {
	case prefixType(upper) != "":
		return fmt.Sprintf(`prefixes are upper case: write "%c@"`, upper)
	case upper == 'R':
		return "range clusters are not supported: use a nodegroup or a list"
	}
	return "the prefixes are G@, P@, I@, J@, L@, E@, S@ and N@"
}

func (e *expression) missingOperand() *SyntaxError {
	t := e.peek()
	if e.at == 0 {
		return t.fault("put a term before it, or remove it", "a term is missing before %s", quoted(t.text))
	}
	previous := e.list[e.at-1]
	if previous.kind == openToken && t.kind == closeToken {
		return previous.fault("put a term inside them, or remove them", "the parentheses are empty")
	}
	return t.fault("add a term there, or remove an operator", "a term is missing after %s", quoted(previous.text))
}

// unexpected reports the token that follows a complete operand where an operator should.
func (e *expression) unexpected() *SyntaxError {
	t := e.peek()
	if t.kind == closeToken {
		return t.fault(`remove it, or add a "(" at the start of a word`, `")" closes nothing`)
	}
	return t.fault(operatorHint(e.list[e.at-1].text, t.text), "an operator is missing before %s", quoted(t.text))
}

func operatorHint(previous, text string) string {
	meant := spelling.Within(text, []string{"and", "or", "not"}, 1)
	switch {
	case text == "&&" || text == "&":
		meant = "and"
	case text == "||" || text == "|":
		meant = "or"
	case text == "!" || previous == "!":
		meant = "not"
	}
	if meant != "" {
		return fmt.Sprintf("the operators are and, or and not: did you mean %q?", meant)
	}
	const hint = `put "and" or "or" between the terms`
	if text == "(" || prefixOf(text).length > 0 {
		return hint
	}
	switch prefixOf(previous).letter {
	case 'G', 'I':
		return hint + `; for a space in a value, write "?"`
	case 'P', 'J':
		return hint + `; for a space in a value, write "\s"`
	case 'L':
		return hint + ", or a comma between ids"
	}
	return hint
}
