// Package textedit edits text as Salt's file module does. What an edit does not touch stays byte for
// byte, whatever its line endings and whether or not it is UTF-8.
package textedit

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/lang/diff"
)

const (
	// Space is what Python's \s matches in bytes.
	Space = " \t\n\r\f\v"
	// ByteOrderMark may start a UTF-8 file, and must stay there.
	ByteOrderMark = "\ufeff"
)

// Lines cuts text after each \n, \r\n or \r.
func Lines(text string) []string {
	lines := make([]string, 0, strings.Count(text, "\n")+1)
	for line := range strings.Lines(text) {
		for {
			end := strings.IndexByte(line, '\r') + 1
			if end == 0 || end == len(line) || line[end] == '\n' {
				break
			}
			lines, line = append(lines, line[:end]), line[end:]
		}
		lines = append(lines, line)
	}
	return lines
}

// Chomp returns a line without its ending.
func Chomp(line string) string { return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r") }

// Ending returns what ends a line, which is nothing for some last lines.
func Ending(line string) string { return line[len(Chomp(line)):] }

// Newline returns the ending that suits a new line of text: that of its first line.
func Newline(text string) string {
	if first, _, found := strings.Cut(text, "\n"); found && strings.HasSuffix(first, "\r") {
		return "\r\n"
	}
	return "\n"
}

// Indent returns the spaces and tabs that start a line.
func Indent(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// Append adds lines to text, each ended by newline. It first ends a last line that is open.
func Append(text, newline string, lines ...string) string {
	if len(lines) == 0 {
		return text
	}
	if text != "" && text != ByteOrderMark && !strings.HasSuffix(text, "\n") {
		text += newline
	}
	return text + strings.Join(lines, newline) + newline
}

// Prepend puts lines before text, each ended by newline.
func Prepend(text, newline string, lines ...string) string {
	body := strings.TrimPrefix(text, ByteOrderMark)
	return text[:len(text)-len(body)] + Append("", newline, lines...) + body
}

// CheckOneLine refuses a value that would add a line to a file. The error does not quote it.
func CheckOneLine(argument, value string) error {
	if strings.ContainsAny(value, "\n\r\x00") {
		return fmt.Errorf("%s must be a single line", argument)
	}
	return nil
}

// CheckWord refuses a value that is not one field of a line, or has one of the reserved characters.
func CheckWord(argument, value, reserved string) error {
	if value == "" {
		return fmt.Errorf("%s must not be empty", argument)
	}
	if at := strings.IndexAny(value, Space+"\x00"+reserved); at >= 0 {
		return fmt.Errorf("%s %q must not contain %q", argument, value, value[at:at+1])
	}
	return nil
}

// Diff returns the unified diff of two texts, in valid UTF-8.
func Diff(before, after string) string {
	if len(before) > 4<<20 { // Unified is quicker, but also ends a line at a form feed.
		return Legible(diff.Unified(before, after))
	}
	return Legible(diff.Lines(Lines(before), Lines(after)))
}

// Legible reads the lines that are not UTF-8 as Latin-1, as Salt does for a diff.
func Legible(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		if utf8.ValidString(line) {
			out.WriteString(line)
			continue
		}
		for i := range len(line) {
			out.WriteRune(rune(line[i]))
		}
	}
	return out.String()
}
