package py

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// Upper is str.upper. Of the letters that become several, it knows only ß.
func Upper(s string) string { return strings.ReplaceAll(strings.ToUpper(s), "ß", "SS") }

func titleCase(s string) string { return strings.ReplaceAll(strings.ToTitle(s), "ß", "Ss") }

func isCased(r rune) bool { return unicode.IsLower(r) || unicode.IsUpper(r) || unicode.IsTitle(r) }

// recase converts each character, knowing whether the one before it has a case.
func recase(s string, convert func(char string, r rune, afterCased bool) string) string {
	var out strings.Builder
	afterCased := false
	for _, r := range s {
		out.WriteString(convert(string(r), r, afterCased))
		afterCased = isCased(r)
	}
	return out.String()
}

func title(s string) string {
	return recase(s, func(char string, _ rune, afterCased bool) string {
		if afterCased {
			return strings.ToLower(char)
		}
		return titleCase(char)
	})
}

func defineCaseMethods(m methodTable) {
	convert := func(name string, body func(string) string) {
		define(m, ofString, name+"()", func(_ *Thread, s string, _ []Value) Value { return body(s) })
	}
	convert("lower", strings.ToLower)
	convert("upper", Upper)
	convert("title", title)
	convert("casefold", func(s string) string { return strings.ToLower(Upper(s)) })
	convert("capitalize", func(s string) string {
		_, size := utf8.DecodeRuneInString(s)
		return titleCase(s[:size]) + strings.ToLower(s[size:])
	})
	convert("swapcase", func(s string) string {
		return recase(s, func(char string, r rune, _ bool) string {
			if unicode.IsUpper(r) {
				return strings.ToLower(char)
			}
			return Upper(char)
		})
	})
}

func all(s string, is func(rune) bool) bool { return strings.TrimLeftFunc(s, is) == "" }

// IsWordCharacter reports whether r matches \w.
func IsWordCharacter(r rune) bool { return r == '_' || isAlphanumeric(r) }

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

func defineClassMethods(m methodTable) {
	test := func(name string, body func(string) bool) {
		define(m, ofString, name+"()", func(t *Thread, s string, _ []Value) Value {
			t.Step(len(s) / itemBytes)
			return body(s)
		})
	}
	for name, is := range map[string]func(rune) bool{
		"isalpha": unicode.IsLetter, "isalnum": isAlphanumeric, "isspace": data.IsSpace,
		"isdecimal": unicode.IsDigit, "isdigit": unicode.IsDigit, "isnumeric": unicode.IsNumber,
	} {
		test(name, func(s string) bool { return s != "" && all(s, is) })
	}
	for name, is := range map[string]func(rune) bool{"islower": unicode.IsLower, "isupper": unicode.IsUpper} {
		test(name, func(s string) bool {
			return strings.ContainsFunc(s, is) && all(s, func(r rune) bool { return is(r) || !isCased(r) })
		})
	}
	test("istitle", func(s string) bool { return strings.ContainsFunc(s, isCased) && title(s) == s })
	test("isascii", data.IsASCII)
	test("isprintable", func(s string) bool { return utf8.ValidString(s) && all(s, unicode.IsPrint) })
	test("isidentifier", func(s string) bool {
		first, _ := utf8.DecodeRuneInString(s)
		return s != "" && !unicode.IsNumber(first) && all(s, IsWordCharacter)
	})
}
