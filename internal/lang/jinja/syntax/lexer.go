package syntax

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

type tokenKind int

const (
	tokenEOF tokenKind = iota
	tokenData
	tokenPrintStart
	tokenPrintEnd
	tokenTagStart
	tokenTagEnd
	tokenName
	tokenString
	tokenInt
	tokenFloat
	tokenOperator
)

type token struct {
	kind tokenKind
	text string
	line int
}

// describe leaves out what a literal holds, which may be a secret.
func (t token) describe() string {
	switch t.kind {
	case tokenEOF:
		return "the end of the template"
	case tokenPrintEnd:
		return "the end of the print statement"
	case tokenTagEnd:
		return "the end of the tag"
	case tokenName, tokenOperator:
		return "'" + t.text + "'"
	case tokenInt, tokenFloat:
		return "a number"
	}
	return "a string"
}

// A construct is something that interrupts plain text. Of two whose openers are as long and start
// at the same place, Jinja takes the one listed first here.
type construct int

const (
	printStatement construct = iota
	lineStatement
	lineComment
	comment
	tag
)

type opener struct {
	construct construct
	text      string
}

type lexer struct {
	Options
	src      string
	pos      int
	line     int
	openers  []opener
	mayOpen  [256]bool
	brackets []byte // the closing ones that are owed
	tokens   []token
}

// Normalize returns source as the lexer reads it: with no byte-order mark, and lines that end in \n.
func Normalize(source string) string {
	source = strings.TrimPrefix(source, "\ufeff")
	return strings.ReplaceAll(strings.ReplaceAll(source, "\r\n", "\n"), "\r", "\n")
}

func tokenize(source string, o Options) []token {
	l := lexer{Options: o, src: Normalize(source), line: 1}
	if !o.KeepTrailingNewline {
		l.src = strings.TrimSuffix(l.src, "\n")
	}
	for kind, text := range []string{o.VariableStart, o.LineStatementPrefix, o.LineCommentPrefix, o.CommentStart, o.BlockStart} {
		if text != "" {
			l.openers = append(l.openers, opener{construct(kind), text})
			l.mayOpen[text[0]] = true
		}
	}
	slices.SortStableFunc(l.openers, func(a, b opener) int { return cmp.Compare(len(b.text), len(a.text)) })
	for l.pos < len(l.src) {
		l.textAndConstruct()
	}
	l.emit(tokenEOF, "")
	return l.tokens
}

func (l *lexer) emit(kind tokenKind, text string) {
	l.tokens = append(l.tokens, token{kind, text, l.line})
}

func (l *lexer) moveTo(pos int) {
	l.line += strings.Count(l.src[l.pos:pos], "\n")
	l.pos = pos
}

func (l *lexer) has(pos int, text string) bool { return strings.HasPrefix(l.src[pos:], text) }

func (l *lexer) startsLine(pos int) bool { return pos == 0 || l.src[pos-1] == '\n' }

func (l *lexer) afterSpace(pos int) int {
	return len(l.src) - len(strings.TrimLeftFunc(l.src[pos:], data.IsSpace))
}

// sign reads the - or + that may follow an opener.
func (l *lexer) sign(pos int) (sign byte, after int) {
	if l.has(pos, "-") || l.has(pos, "+") {
		return l.src[pos], pos + 1
	}
	return 0, pos
}

func (l *lexer) textAndConstruct() {
	kind, start, end := l.nextOpener()
	if start < 0 {
		l.text(len(l.src), '+')
		return
	}
	sign, end := l.sign(end)
	if kind == printStatement && sign == 0 {
		sign = '+' // lstrip_blocks leaves a print statement alone.
	}
	l.text(start, sign)
	l.moveTo(end)
	switch kind {
	case printStatement:
		l.code(tokenPrintStart, tokenPrintEnd, l.printEnd)
	case tag:
		if !l.raw() {
			l.code(tokenTagStart, tokenTagEnd, l.tagEnd)
		}
	case lineStatement:
		l.code(tokenTagStart, tokenTagEnd, l.lineEnd)
	case comment:
		l.comment()
	case lineComment:
		rest, _, _ := strings.Cut(l.src[l.pos:], "\n")
		l.pos += len(rest)
	}
}

// nextOpener finds the next construct, and the span of what opens it. Start is -1 if there is none.
func (l *lexer) nextOpener() (kind construct, start, end int) {
	start = -1
	for pos := l.pos; pos < len(l.src) && start < 0; pos++ {
		if !l.mayOpen[l.src[pos]] {
			continue
		}
		for _, o := range l.openers {
			if !l.has(pos, o.text) {
				continue
			}
			if from, ok := l.indented(o.construct, pos); ok && (start < 0 || from < start) {
				kind, start, end = o.construct, from, pos+len(o.text)
			}
		}
	}
	return kind, start, end
}

// indented extends a line statement or line comment at pos over the blanks before it.
func (l *lexer) indented(kind construct, pos int) (start int, ok bool) {
	switch kind {
	case lineStatement:
		start = l.pos + len(strings.TrimRight(l.src[l.pos:pos], " \t\v"))
		return start, l.startsLine(start)
	case lineComment:
		start = len(strings.TrimRightFunc(l.src[:pos], func(r rune) bool { return r != '\n' && data.IsSpace(r) }))
		return start, start >= l.pos
	}
	return pos, true
}

// text emits plain text up to end, where a construct with the given sign starts.
func (l *lexer) text(end int, sign byte) {
	text := l.src[l.pos:end]
	if sign == '-' {
		text = strings.TrimRightFunc(text, data.IsSpace)
	} else if sign != '+' && l.LstripBlocks {
		lastLine := strings.LastIndexByte(text, '\n') + 1
		if l.startsLine(l.pos+lastLine) && strings.TrimFunc(text[lastLine:], data.IsSpace) == "" {
			text = text[:lastLine]
		}
	}
	if text != "" {
		l.emit(tokenData, strings.ReplaceAll(text, "\n", l.NewlineSequence))
	}
	l.moveTo(end)
}

// closer matches the end of a tag or comment at pos, with the space that it swallows. Like the
// other functions that match an end, it returns -1 if there is none.
func (l *lexer) closer(pos int, closing string) int {
	if sign, after := l.sign(pos); sign != 0 && l.has(after, closing) {
		if sign == '-' {
			return l.afterSpace(after + len(closing))
		}
		return after + len(closing)
	}
	if !l.has(pos, closing) {
		return -1
	}
	if pos += len(closing); l.TrimBlocks && l.has(pos, "\n") {
		pos++
	}
	return pos
}

func (l *lexer) tagEnd(pos int) int { return l.closer(pos, l.BlockEnd) }

func (l *lexer) printEnd(pos int) int { return l.untrimmedCloser(pos, l.VariableEnd) }

// untrimmedCloser is closer for the places where neither + nor trim_blocks applies.
func (l *lexer) untrimmedCloser(pos int, closing string) int {
	switch {
	case l.has(pos, "-") && l.has(pos+1, closing):
		return l.afterSpace(pos + 1 + len(closing))
	case l.has(pos, closing):
		return pos + len(closing)
	}
	return -1
}

func (l *lexer) lineEnd(pos int) int {
	end := l.afterSpace(pos)
	if end == len(l.src) {
		return end
	}
	if last := strings.LastIndexByte(l.src[pos:end], '\n'); last >= 0 {
		return pos + last + 1
	}
	return -1
}

func (l *lexer) comment() {
	for pos := l.pos; pos < len(l.src); pos++ {
		if end := l.closer(pos, l.CommentEnd); end >= 0 {
			l.moveTo(end)
			return
		}
	}
	l.unclosed("the comment is not closed")
}

// unclosed fails, unless nothing follows the opener, which Jinja lets pass.
func (l *lexer) unclosed(problem string) {
	if l.pos < len(l.src) {
		fail(l.line, "%s", problem)
	}
}

// word matches a tag's only word at pos, with the space around it.
func (l *lexer) word(pos int, word string) (after int, ok bool) {
	if pos = l.afterSpace(pos); !l.has(pos, word) {
		return 0, false
	}
	return l.afterSpace(pos + len(word)), true
}

// raw reads a raw block, if that is the tag just opened.
func (l *lexer) raw() bool {
	pos, ok := l.word(l.pos, "raw")
	if !ok {
		return false
	}
	if pos = l.untrimmedCloser(pos, l.BlockEnd); pos < 0 {
		return false
	}
	for l.moveTo(pos); pos < len(l.src); pos++ {
		if !l.has(pos, l.BlockStart) {
			continue
		}
		sign, inside := l.sign(pos + len(l.BlockStart))
		if after, ok := l.word(inside, "endraw"); ok && l.tagEnd(after) >= 0 {
			l.text(pos, sign)
			l.moveTo(l.tagEnd(after))
			return true
		}
	}
	l.unclosed("the raw block is not closed: expected 'endraw'")
	return true
}

// code emits the tokens of a tag or print statement, which cannot end inside brackets.
func (l *lexer) code(first, last tokenKind, end func(pos int) int) {
	l.emit(first, "")
	for {
		if after := end(l.pos); after >= 0 && len(l.brackets) == 0 {
			l.emit(last, "")
			l.moveTo(after)
			return
		}
		if l.pos == len(l.src) {
			return
		}
		if after := l.afterSpace(l.pos); after > l.pos {
			l.moveTo(after)
		} else {
			l.codeToken()
		}
	}
}
