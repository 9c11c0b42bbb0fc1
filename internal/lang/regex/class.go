package regex

import (
	"fmt"
	"strings"
	"unicode"
)

const (
	anyChar     = `[\s\S]`
	unicodeWord = `\p{L}\p{N}_` // Unlike the engine's \w, it has every kind of number and no marks.
	categories  = "dDsSwW"
)

// A class collects the members of a character set, in the engine's syntax.
type class struct {
	flags   Flags
	members strings.Builder
	nonWord bool // It holds Unicode's \W, which the engine cannot write inside a set.
}

// quote writes a character so that it is literal, inside a set or out.
func quote(char rune) string {
	if isASCIIAlnum(char) || char > 0xffff {
		return string(char)
	}
	return fmt.Sprintf(`\u%04x`, char)
}

func literal(char rune, flags Flags) string {
	if flags&IgnoreCase == 0 {
		return quote(char)
	}
	c := class{flags: flags}
	c.addFolded(char, char)
	return c.text(false)
}

func category(letter rune, flags Flags) string {
	c := class{flags: flags}
	c.addCategory(unicode.ToLower(letter))
	return c.text(unicode.IsUpper(letter))
}

func (c *class) add(low, high rune) {
	c.members.WriteString(quote(low))
	if high != low {
		c.members.WriteString("-" + quote(high))
	}
}

// addFolded adds a range and, if case is ignored, the other cases of its letters.
func (c *class) addFolded(low, high rune) {
	c.add(low, high)
	if c.flags&IgnoreCase == 0 {
		return
	}
	last := rune(unicode.CaseRanges[len(unicode.CaseRanges)-1].Hi)
	if c.flags&ASCII != 0 {
		last = unicode.MaxASCII
	}
	for char := low; char <= min(high, last); char++ {
		for other := nextCase(char); other != char; other = nextCase(other) {
			if (other < low || other > high) && other <= last {
				c.add(other, other)
			}
		}
	}
}

// nextCase cycles through the cases of a letter. Python counts the Turkish i's as cases of i.
func nextCase(char rune) rune {
	switch char {
	case 'i':
		return 'İ'
	case 'İ':
		return 'ı'
	case 'ı':
		return 'I'
	}
	return unicode.SimpleFold(char)
}

func (c *class) addCategory(letter rune) {
	if c.flags&ASCII == 0 {
		switch letter {
		case 'd':
			c.members.WriteString(`\p{Nd}`)
		case 'D':
			c.members.WriteString(`\P{Nd}`)
		case 'w':
			c.members.WriteString(unicodeWord)
		case 'W':
			c.nonWord = true
		default:
			c.addRanges(letter == 'S', '\t', '\r', 0x1c, ' ', 0x85, 0x85, 0xa0, 0xa0, 0x1680, 0x1680,
				0x2000, 0x200a, 0x2028, 0x2029, 0x202f, 0x202f, 0x205f, 0x205f, 0x3000, 0x3000)
		}
		return
	}
	switch complement := unicode.IsUpper(letter); unicode.ToLower(letter) {
	case 'd':
		c.addRanges(complement, '0', '9')
	case 's':
		c.addRanges(complement, '\t', '\r', ' ', ' ')
	case 'w':
		c.addRanges(complement, '0', '9', 'A', 'Z', '_', '_', 'a', 'z')
	}
}

// addRanges adds ascending pairs of bounds, or all that lies outside them.
func (c *class) addRanges(complement bool, bounds ...rune) {
	var gap rune
	for i := 0; i < len(bounds); i += 2 {
		if complement {
			c.add(gap, bounds[i]-1)
			gap = bounds[i+1] + 1
		} else {
			c.add(bounds[i], bounds[i+1])
		}
	}
	if complement {
		c.add(gap, unicode.MaxRune)
	}
}

func (c *class) text(negated bool) string {
	members := c.members.String()
	switch {
	case c.nonWord && members == "":
		return brackets(unicodeWord, !negated)
	case c.nonWord && negated:
		return "(?:(?!" + brackets(members, false) + ")" + brackets(unicodeWord, false) + ")"
	case c.nonWord:
		return "(?>" + brackets(members, false) + "|" + brackets(unicodeWord, true) + ")"
	}
	return brackets(members, negated)
}

func brackets(members string, negated bool) string {
	if negated {
		return "[^" + members + "]"
	}
	return "[" + members + "]"
}

// set reads what follows the "[" at start.
func (p *parser) set(start int) string {
	c := class{flags: p.flags}
	negated := p.take("^")
	for first := p.at; p.at == first || !p.take("]"); {
		from := p.at
		low, lowIsChar := p.setMember(&c, start)
		high, highIsChar := low, lowIsChar
		if !strings.HasPrefix(p.rest(), "-]") && p.take("-") {
			if high, highIsChar = p.setMember(&c, start); !lowIsChar || !highIsChar || high < low {
				fail(from, "bad character range %q", p.text[from:p.at])
			}
		}
		if highIsChar {
			c.addFolded(low, high)
		}
	}
	return c.text(negated)
}

// setMember returns the next character, unless that is a category, which it adds to c.
func (p *parser) setMember(c *class, start int) (char rune, isChar bool) {
	switch {
	case p.done():
		fail(start, "unterminated character set")
	case !p.take(`\`):
		return p.next(), true
	case p.sees(categories):
		c.addCategory(p.next())
		return 0, false
	}
	return p.charEscape(p.at - 1), true
}
