package output

import (
	"iter"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// Text makes one line of untrusted text safe for a terminal: control characters, line breaks
// among them, and bytes that are not UTF-8 become visible escapes such as \x1b.
func Text(s string) string { return escape(s, "") }

// Lines is Text for several lines. It keeps tabs and line breaks, and writes CRLF as LF.
func Lines(s string) string { return escape(strings.ReplaceAll(s, "\r\n", "\n"), "\n\t") }

func escape(s, keep string) string {
	var safe []byte
	copied := 0
	for i := 0; i < len(s); {
		if s[i] >= ' ' && s[i] <= '~' {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		stray := r == utf8.RuneError && size == 1
		if stray || (data.IsControl(r) && !strings.ContainsRune(keep, r)) {
			quoted := strconv.QuoteToASCII(s[i : i+size])
			safe = append(append(safe, s[copied:i]...), quoted[1:len(quoted)-1]...)
			copied = i + size
		}
		i += size
	}
	if safe == nil {
		return s
	}
	return string(safe) + s[copied:]
}

// safeLines yields the Lines of s without their line breaks.
func safeLines(s string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.Lines(Lines(s)) {
			if !yield(strings.TrimSuffix(line, "\n")) {
				return
			}
		}
	}
}
