package py

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A spec says how to lay out one value, for both % and str.format.
type spec struct {
	fill           string
	align          byte // < > ^ = or 0
	sign           byte // + - space or 0
	noNegativeZero bool
	alternate      bool
	zero           bool
	width          int
	grouping       byte // , _ or 0
	precision      int  // -1 for none
	verb           byte
}

// A scanner reads a format from left to right.
type scanner struct{ rest string }

// take reads the next byte if it is in the set, and otherwise returns 0.
func (s *scanner) take(set string) byte {
	if s.rest == "" || strings.IndexByte(set, s.rest[0]) < 0 {
		return 0
	}
	c := s.rest[0]
	s.rest = s.rest[1:]
	return c
}

// number reads a width or precision, and reports whether there was one.
func (s *scanner) number() (n int, found bool) {
	for c := s.take("0123456789"); c != 0; c = s.take("0123456789") {
		n, found = n*10+int(c-'0'), true
		CheckText(n)
	}
	return n, found
}

func parseSpec(text string) spec {
	const alignments = "<>^="
	f, s := spec{precision: -1}, scanner{text}
	if _, size := utf8.DecodeRuneInString(text); size < len(text) && strings.IndexByte(alignments, text[size]) >= 0 {
		f.fill, s.rest = text[:size], text[size:]
	}
	f.align, f.sign = s.take(alignments), s.take("+- ")
	f.noNegativeZero, f.alternate, f.zero = s.take("z") != 0, s.take("#") != 0, s.take("0") != 0
	f.width, _ = s.number()
	f.grouping = s.take(",_")
	valid := true
	if s.take(".") != 0 {
		f.precision, valid = s.number()
	}
	if f.verb = s.take("sbcdoxXneEfFgG%"); !valid || s.rest != "" {
		panic(ValueError("invalid format specifier").About(text))
	}
	if f.zero && f.fill == "" {
		f.fill = "0"
	}
	return f
}

// formatValue is Python's format.
func (t *Thread) formatValue(v Value, specText string) string {
	if specText == "" {
		return t.Str(v)
	}
	text, isText := Text(v)
	if !isText && !IsNumber(v) {
		panic(WrongType("a format specifier does not apply to", v))
	}
	f := parseSpec(specText)
	if !f.suits(v) {
		panic(ValueError("the format specifier does not suit a %s", TypeName(v)).About(specText))
	}
	if isText {
		return t.layText(text, f)
	}
	if f.zero && f.align == 0 {
		f.align = '='
	}
	switch {
	case f.verb == 'c':
		return t.pad("", character(v), f, '>')
	case f.isFor("eEfFgG%") || !isInteger(v):
		return t.layFloat(MustFloat(v), f)
	}
	return t.layInt(v, f)
}

func (f spec) isFor(verbs string) bool { return strings.IndexByte(verbs, f.verb) >= 0 }

func (f spec) suits(v Value) bool {
	switch {
	case !IsNumber(v):
		return f.isFor("s\x00") && f.align != '=' && f.sign == 0 && f.grouping == 0 && !f.alternate && !f.noNegativeZero
	case f.grouping != 0 && f.isFor("cn"), f.grouping == ',' && f.isFor("boxX"):
		return false
	case !isInteger(v) || f.isFor("eEfFgG%"):
		return f.isFor("eEfFgG%n\x00")
	case f.verb == 'c' && (f.sign != 0 || f.alternate):
		return false
	}
	return f.verb != 's' && f.precision < 0 && !f.noNegativeZero
}

// pad fills out to the width. The prefix is a number's sign and base.
func (t *Thread) pad(prefix, body string, f spec, align byte) string {
	room := f.width - len(prefix) - utf8.RuneCountInString(body)
	if room <= 0 {
		return prefix + body
	}
	fill := func(n int) string { return t.Repeat(cmp.Or(f.fill, " "), n) }
	switch cmp.Or(f.align, align) {
	case '<':
		return prefix + body + fill(room)
	case '^':
		return fill(room/2) + prefix + body + fill(room-room/2)
	case '=':
		return prefix + fill(room) + body
	}
	return fill(room) + prefix + body
}

func (t *Thread) layText(text string, f spec) string {
	if f.precision >= 0 {
		text = text[:offsetOf(text, f.precision)]
	}
	return t.pad("", text, f, '<')
}

func (t *Thread) layInt(v Value, f spec) string {
	base := baseOf(f.verb)
	digits, negative := strings.CutPrefix(bigOf(v).Text(base), "-")
	digits = t.Repeat("0", f.precision-len(digits)) + digits
	prefix, group := "", 3
	if base != 10 {
		if group = 4; f.alternate {
			prefix = "0" + string(f.verb)
		}
	}
	if f.verb == 'X' {
		digits = strings.ToUpper(digits)
	}
	return t.layNumber(f.signText(negative)+prefix, digits, "", group, f)
}

func (f spec) signText(negative bool) string {
	if negative {
		return "-"
	}
	if f.sign == '+' || f.sign == ' ' {
		return string(f.sign)
	}
	return ""
}

// layNumber groups the whole digits, and with them any zeros that pad them.
func (t *Thread) layNumber(prefix, whole, rest string, group int, f spec) string {
	if f.grouping != 0 && whole != "" {
		if room := f.width - len(prefix) - len(rest); f.fill == "0" && f.align == '=' {
			whole = t.Repeat("0", room-(room-1)/(group+1)-len(whole)) + whole
		}
		var grouped []byte
		for i := range len(whole) {
			if i > 0 && (len(whole)-i)%group == 0 {
				grouped = append(grouped, f.grouping)
			}
			grouped = append(grouped, whole[i])
		}
		whole = string(grouped)
	}
	return t.pad(prefix, whole+rest, f, '>')
}

func (t *Thread) layFloat(x float64, f spec) string {
	t.AllocText(max(f.precision, 0))
	if f.verb == '%' {
		x *= 100
	}
	text := floatDigits(math.Abs(x), f)
	negative := math.Signbit(x) && !math.IsNaN(x)
	if shown, _ := strconv.ParseFloat(text, 64); f.noNegativeZero && shown == 0 {
		negative = false
	}
	if f.verb == '%' {
		text += "%"
	} else if f.isFor("EFG") {
		text = strings.ToUpper(text)
	}
	rest := strings.TrimLeft(text, "0123456789")
	return t.layNumber(f.signText(negative), text[:len(text)-len(rest)], rest, 3, f)
}

// floatDigits writes a float that is not negative.
func floatDigits(x float64, f spec) string {
	if !isFinite(x) {
		return data.Str(x)
	}
	precision := f.precision
	if precision < 0 {
		precision = 6
	}
	var text string
	switch {
	case f.isFor("fF%"):
		text = strconv.FormatFloat(x, 'f', precision, 64)
	case f.isFor("eE"):
		text = strconv.FormatFloat(x, 'e', precision, 64)
	case f.verb == 0 && f.precision < 0:
		text = data.Str(x)
	default:
		text = generalDigits(x, max(precision, 1), f)
	}
	if mantissa, _, _ := strings.Cut(text, "e"); f.alternate && !strings.Contains(mantissa, ".") {
		return mantissa + "." + text[len(mantissa):]
	}
	return text
}

// generalDigits is the g format. With no verb, a whole number keeps a ".0", which counts as a digit.
func generalDigits(x float64, significant int, f spec) string {
	text := strconv.FormatFloat(x, 'e', significant-1, 64)
	exponent, _ := strconv.Atoi(text[strings.IndexByte(text, 'e')+1:])
	limit := significant
	if f.verb == 0 {
		limit--
	}
	if exponent >= -4 && exponent < limit {
		text = strconv.FormatFloat(x, 'f', significant-1-exponent, 64)
	}
	if mantissa, _, _ := strings.Cut(text, "e"); !f.alternate && strings.Contains(mantissa, ".") {
		text = strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".") + text[len(mantissa):]
	}
	if f.verb == 0 && !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return text
}
