package jinja

import (
	"slices"
	"strings"
	"unicode"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja/py"
)

// A wrapper breaks a paragraph where Python's textwrap would.
type wrapper struct {
	width                      int
	breakWords, breakAtHyphens bool
}

// wrap returns at least one line.
func (w wrapper) wrap(paragraph string) (lines []Value) {
	isBlank := func(chunk []rune) bool {
		return !slices.ContainsFunc(chunk, func(r rune) bool { return !data.IsSpace(r) })
	}
	for chunks := w.chunks([]rune(paragraph)); len(chunks) > 0; {
		if len(lines) > 0 && isBlank(chunks[0]) {
			chunks = chunks[1:]
		}
		var line [][]rune
		if line, chunks = w.fill(chunks); len(line) > 0 && isBlank(line[len(line)-1]) {
			line = line[:len(line)-1]
		}
		if len(line) > 0 {
			lines = append(lines, string(slices.Concat(line...)))
		}
	}
	if lines == nil {
		return []Value{""}
	}
	return lines
}

// fill takes the chunks of one line.
func (w wrapper) fill(chunks [][]rune) (line, rest [][]rune) {
	room := w.width
	for len(chunks) > 0 && len(chunks[0]) <= room {
		line, room, chunks = append(line, chunks[0]), room-len(chunks[0]), chunks[1:]
	}
	switch {
	case len(chunks) == 0 || len(chunks[0]) <= w.width:
	case w.breakWords:
		part := chunks[0][:room]
		if w.breakAtHyphens {
			part = throughLastHyphen(part)
		}
		line, chunks[0] = append(line, part), chunks[0][len(part):]
	case len(line) == 0:
		return chunks[:1], chunks[1:]
	}
	return line, chunks
}

// throughLastHyphen cuts a word after its last hyphen, unless only hyphens come before that.
func throughLastHyphen(word []rune) []rune {
	firstOther := slices.IndexFunc(word, func(r rune) bool { return r != '-' })
	for i := len(word) - 1; i > firstOther && firstOther >= 0; i-- {
		if word[i] == '-' {
			return word[:i+1]
		}
	}
	return word
}

// chunks splits text into runs of blanks, and the pieces of words that a line may end after.
func (w wrapper) chunks(text []rune) (chunks [][]rune) {
	isBlank := func(r rune) bool { return r == ' ' || r == '\t' }
	start := 0
	for i := 1; i <= len(text); i++ {
		if i == len(text) || isBlank(text[i-1]) != isBlank(text[i]) || (w.breakAtHyphens && breaksBefore(text, i)) {
			chunks, start = append(chunks, text[start:i]), i
		}
	}
	return chunks
}

// breaksBefore reports whether position i follows a hyphen between letters, or is at either end
// of a dash of two or more hyphens between words.
func breaksBefore(text []rune, i int) bool {
	at := func(i int) rune {
		if i < 0 || i >= len(text) {
			return ' '
		}
		return text[i]
	}
	if (at(i-1) == '-') == (at(i) == '-') {
		return false
	}
	first, end := i, i
	for at(first-1) == '-' {
		first--
	}
	for at(end) == '-' {
		end++
	}
	if end-first > 1 {
		return py.IsWordCharacter(at(end)) && (py.IsWordCharacter(at(first-1)) || strings.ContainsRune(`!"'&.,?`, at(first-1)))
	}
	letter := func(i int) bool { return py.IsWordCharacter(at(i)) && !unicode.IsDigit(at(i)) }
	twoLetters := func(from, step int) bool {
		return letter(from) && (letter(from+step) || (at(from+step) == '-' && letter(from+2*step)))
	}
	return i == end && twoLetters(first-1, -1) && twoLetters(end, 1)
}
