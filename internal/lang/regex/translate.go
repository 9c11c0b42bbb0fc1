package regex

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
)

const (
	maxNesting = 200
	maxGroups  = 10_000
	unbounded  = math.MaxInt32 // The engine counts in 32 bits; no text is that long.
)

// A parser reads a Python pattern and returns it in the engine's syntax. Groups lose their names
// on the way, because the engine would number the named ones last.
type parser struct {
	scanner
	flags        Flags
	depth        int
	names        []string      // by group number
	closed       map[int]width // the groups whose ")" has been read
	conditions   []reference   // which may name a later group
	behindGroups int           // the first group inside the open look-behind, or 0
}

type reference struct{ group, offset int }

// A width is how many characters a piece can match. A look-behind must have just one.
type width struct{ least, most int64 }

type piece struct {
	text string
	width
	kind pieceKind
}

type pieceKind int

const (
	repeatable pieceKind = iota
	anchor
	repeated
	ignored // a comment, or the flags of the whole pattern
)

func oneChar(text string) piece { return piece{text: text, width: width{1, 1}} }

func translate(pattern string, flags Flags) (translated string, names []string, err error) {
	defer catch(&err)
	if unknown := flags &^ (IgnoreCase | Multiline | DotAll | Unicode | Verbose | ASCII); unknown != 0 {
		fail(0, "unsupported flags %d", unknown)
	}
	p := &parser{scanner: scanner{text: pattern}, flags: flags, names: []string{""}, closed: map[int]width{}}
	whole := either(p.branches(true))
	if !p.done() {
		fail(p.at, "unbalanced parenthesis")
	}
	if p.flags&ASCII != 0 && p.flags&Unicode != 0 {
		fail(0, "ASCII and UNICODE flags are incompatible")
	}
	for _, condition := range p.conditions {
		if condition.group >= len(p.names) {
			fail(condition.offset, "invalid group reference %d", condition.group)
		}
	}
	return whole.text, p.names, nil
}

func (p *parser) branches(top bool) []piece {
	branches := []piece{p.sequence(top)}
	for p.take("|") {
		branches = append(branches, p.sequence(false))
	}
	return branches
}

func either(branches []piece) piece {
	texts := make([]string, len(branches))
	w := branches[0].width
	for i, branch := range branches {
		texts[i] = branch.text
		w = width{min(w.least, branch.least), max(w.most, branch.most)}
	}
	return piece{text: strings.Join(texts, "|"), width: w}
}

// sequence reads up to a "|" or ")". Only the pattern's first may begin with global flags.
func (p *parser) sequence(first bool) piece {
	var pieces []piece
	for !p.done() && !p.sees("|)") {
		start := p.at
		if times, ok := p.quantifier(); ok {
			if len(pieces) == 0 {
				fail(start, "nothing to repeat")
			}
			pieces[len(pieces)-1] = p.repeat(pieces[len(pieces)-1], times, start)
		} else if next := p.atom(first && len(pieces) == 0); next.kind != ignored {
			pieces = append(pieces, next)
		}
	}
	var text strings.Builder
	var w width
	for _, each := range pieces {
		text.WriteString(each.text)
		w = width{min(w.least+each.least, unbounded), min(w.most+each.most, unbounded)}
	}
	return piece{text: text.String(), width: w}
}

func (p *parser) quantifier() (times width, ok bool) {
	start := p.at
	switch {
	case p.take("*"):
		return width{0, unbounded}, true
	case p.take("+"):
		return width{1, unbounded}, true
	case p.take("?"):
		return width{0, 1}, true
	case !p.take("{"):
		return times, false
	}
	least := p.takeWhile(digits, math.MaxInt)
	most := least
	if p.take(",") {
		most = p.takeWhile(digits, math.MaxInt)
	}
	if p.at == start+1 || !p.take("}") {
		p.at = start // The brace is literal.
		return times, false
	}
	times = width{repeatCount(cmp.Or(least, "0"), start), unbounded}
	if most != "" {
		times.most = repeatCount(most, start)
	}
	if times.most < times.least {
		fail(start, "min repeat greater than max repeat")
	}
	return times, true
}

func repeatCount(number string, offset int) int64 {
	count, err := strconv.ParseInt(number, 10, 64)
	if err != nil || count >= math.MaxUint32 {
		fail(offset, "the repetition number is too large")
	}
	return min(count, unbounded-1)
}

func (p *parser) repeat(item piece, times width, offset int) piece {
	switch item.kind {
	case anchor:
		fail(offset, "nothing to repeat")
	case repeated:
		fail(offset, "multiple repeat")
	}
	text := fmt.Sprintf("%s{%d,%d}", item.text, times.least, times.most)
	if times.most == unbounded {
		text = fmt.Sprintf("%s{%d,}", item.text, times.least)
	}
	if p.take("?") {
		text += "?"
	} else if p.take("+") {
		text = "(?>" + text + ")"
	}
	return piece{text, width{min(item.least*times.least, unbounded), min(item.most*times.most, unbounded)}, repeated}
}

func (p *parser) atom(first bool) piece {
	start := p.at
	verbose, multiline := p.flags&Verbose != 0, p.flags&Multiline != 0
	switch char := p.next(); {
	case verbose && strings.ContainsRune(whitespace, char):
		return piece{kind: ignored}
	case verbose && char == '#':
		p.skipPast('\n')
		return piece{kind: ignored}
	case char == '\\':
		return p.escape(start)
	case char == '[':
		return oneChar(p.set(start))
	case char == '(':
		return p.group(start, first)
	case char == '.' && p.flags&DotAll != 0:
		return oneChar(anyChar)
	case char == '.':
		return oneChar(".")
	case (char == '^' || char == '$') && multiline:
		return piece{text: "(?m:" + string(char) + ")", kind: anchor}
	case char == '^' || char == '$':
		return piece{text: string(char), kind: anchor}
	default:
		return oneChar(literal(char, p.flags))
	}
}

func (p *parser) escape(start int) piece {
	if group, ok := p.groupReference(); ok {
		return p.backreference(group, start)
	}
	switch {
	case p.take("A"):
		return piece{text: `\A`, kind: anchor}
	case p.take("Z"):
		return piece{text: `\z`, kind: anchor}
	case p.take("b"):
		return p.boundary(`(?:(?<=W)(?!W)|(?<!W)(?=W))`)
	case p.take("B"):
		return p.boundary(`(?:(?<=W)(?=W)|(?<!W)(?!W)(?!\A\z))`) // Python's fails on empty text.
	case p.sees(categories):
		return oneChar(category(p.next(), p.flags))
	}
	return oneChar(literal(p.charEscape(start), p.flags))
}

// boundary puts Python's idea of a word character in place of each W.
func (p *parser) boundary(shape string) piece {
	return piece{text: strings.ReplaceAll(shape, "W", category('w', p.flags)), kind: anchor}
}

func (p *parser) backreference(group, offset int) piece {
	if group >= len(p.names) {
		fail(offset, "invalid group reference %d", group)
	}
	p.requireClosed(group, offset)
	text := fmt.Sprintf(`\k<%d>`, group)
	if p.flags&IgnoreCase != 0 {
		text = "(?i:" + text + ")"
	}
	return piece{text: text, width: p.closed[group]}
}

func (p *parser) requireClosed(group, offset int) {
	if _, closed := p.closed[group]; !closed {
		fail(offset, "cannot refer to an open group")
	}
	if p.behindGroups > 0 && group >= p.behindGroups {
		fail(offset, "cannot refer to group defined in the same lookbehind subpattern")
	}
}
