package regex

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const flagLetters = "aiLmsux"

// group reads what follows the "(" at start. first says that nothing in the pattern precedes it.
func (p *parser) group(start int, first bool) piece {
	switch {
	case !p.take("?"):
		return p.capture("", start)
	case p.take("P<"):
		name := p.name(">")
		if !isIdentifier(name) {
			fail(start, "bad character in group name %q", name)
		}
		if slices.Contains(p.names, name) {
			fail(start, "redefinition of group name %q", name)
		}
		return p.capture(name, start)
	case p.take("P="):
		return p.backreference(knownGroup(p.names, p.name(")"), start), start)
	case p.take("#"):
		if !p.skipPast(')') {
			fail(start, "missing ), unterminated comment")
		}
		return piece{kind: ignored}
	case p.take(":"), p.take(">"):
		return p.enclosed(p.text[start:p.at], start)
	case p.take("="), p.take("!"):
		return piece{text: p.enclosed(p.text[start:p.at], start).text}
	case p.take("<="), p.take("<!"):
		return p.lookBehind(start)
	case p.take("("):
		return p.conditional(start)
	case p.sees(flagLetters + "-"):
		return p.flagGroup(start, first)
	}
	p.next()
	fail(start, "unknown extension %q", p.text[start+1:p.at])
	return piece{}
}

// body reads the branches of the group that opened at start, and its ")".
func (p *parser) body(start int) []piece {
	if p.depth++; p.depth > maxNesting {
		fail(start, "groups are nested more than %d deep", maxNesting)
	}
	branches := p.branches(false)
	if !p.take(")") {
		fail(start, "missing ), unterminated subpattern")
	}
	p.depth--
	return branches
}

func (p *parser) enclosed(opening string, start int) piece {
	inner := either(p.body(start))
	inner.text = opening + inner.text + ")"
	return inner
}

func (p *parser) capture(name string, start int) piece {
	group := len(p.names)
	if group > maxGroups {
		fail(start, "more than %d groups", maxGroups)
	}
	p.names = append(p.names, name)
	inner := p.enclosed("(", start)
	p.closed[group] = inner.width
	return inner
}

func (p *parser) lookBehind(start int) piece {
	outer := p.behindGroups
	if outer == 0 {
		p.behindGroups = len(p.names)
	}
	inner := p.enclosed(p.text[start:p.at], start)
	p.behindGroups = outer
	if inner.least != inner.most {
		fail(start, "look-behind requires fixed-width pattern")
	}
	return piece{text: inner.text}
}

func (p *parser) conditional(start int) piece {
	name := p.name(")")
	group, err := strconv.Atoi(name)
	if isIdentifier(name) {
		group = knownGroup(p.names, name, start)
	} else if err != nil || group < 1 {
		fail(start, "bad group number %q", name)
	}
	if p.behindGroups > 0 {
		p.requireClosed(group, start)
	}
	p.conditions = append(p.conditions, reference{group, start})
	branches := p.body(start)
	if len(branches) > 2 {
		fail(start, "conditional backref with more than two branches")
	}
	both := either(append(branches, piece{})[:2])
	both.text = fmt.Sprintf("(?(%d)%s)", group, both.text)
	return both
}

// flagGroup reads "(?flags)", which holds for the whole pattern, or "(?on-off:...)".
func (p *parser) flagGroup(start int, first bool) piece {
	const charset = ASCII | Unicode
	on := p.inlineFlags()
	if on&charset == charset {
		fail(start, "bad inline flags: flags 'a' and 'u' are incompatible")
	}
	if p.take(")") {
		if !first {
			fail(start, "global flags not at the start of the expression")
		}
		p.flags |= on
		return piece{kind: ignored}
	}
	var off Flags
	if p.take("-") {
		if off = p.inlineFlags(); off == 0 || off&(charset|on) != 0 {
			fail(start, "bad inline flags: only i, m, s and x can be turned off, and not while turned on")
		}
	}
	if !p.take(":") {
		fail(p.at, "unknown flag, or missing : after the flags")
	}
	if on&charset != 0 {
		off |= charset
	}
	outer := p.flags
	p.flags = outer&^off | on
	inner := p.enclosed("(?:", start)
	p.flags = outer
	return inner
}

func (p *parser) inlineFlags() Flags {
	var flags Flags
	for p.sees(flagLetters) {
		flag := [...]Flags{ASCII, IgnoreCase, 0, Multiline, DotAll, Unicode, Verbose}[strings.IndexRune(flagLetters, p.next())]
		if flag == 0 {
			fail(p.at-1, "bad inline flags: cannot use 'L' flag with a str pattern")
		}
		flags |= flag
	}
	return flags
}
