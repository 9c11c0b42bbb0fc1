// Package diff writes unified diffs as Python's difflib does, which is how Salt reports changes.
//
// difflib can take quadratic time. Where it would take minutes, this package takes short cuts that
// still give a correct diff, though it may pair repeated lines differently.
package diff

import (
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	contextLines = 3
	// Of texts larger than hugeText, only what differs is compared, with margin bytes around it.
	hugeText = 4 << 20
	margin   = 64 << 10
	// The same, for texts that come as lines.
	hugeLines   = 100_000
	marginLines = 1000
)

// Unified returns the changes from before to after, under a header without names, or "" if there are
// none. As in difflib, a last line without a line break is written without one.
func Unified(before, after string) string {
	if before == after {
		return ""
	}
	skipped := 0
	if len(before) > hugeText {
		before, after, skipped = trim(before, after)
	}
	return format(splitLines(before), splitLines(after), skipped)
}

// Lines is Unified for texts that are already split. Each line is written as it is.
func Lines(before, after []string) string {
	skipped := 0
	if len(before) > hugeLines {
		before, after, skipped = trimLines(before, after)
	}
	return format(before, after, skipped)
}

// trimLines is trim for texts that are already split.
func trimLines(a, b []string) (_, _ []string, skipped int) {
	head, tail, shorter := 0, 0, min(len(a), len(b))
	for head < shorter && a[head] == b[head] {
		head++
	}
	for head+tail < shorter && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	head, tail = max(0, head-marginLines), max(0, tail-marginLines)
	return a[head : len(a)-tail], b[head : len(b)-tail], head
}

// splitLines is Python's text.splitlines(True).
func splitLines(text string) []string {
	lines := make([]string, 0, strings.Count(text, "\n")+1)
	for text != "" {
		_, next := data.LineEnd(text)
		lines, text = append(lines, text[:next]), text[next:]
	}
	return lines
}

// trim drops whole lines that a and b share at both ends, and counts those at the start.
func trim(a, b string) (_, _ string, skipped int) {
	same := 0
	for same+margin <= min(len(a), len(b)) && a[same:same+margin] == b[same:same+margin] {
		same += margin
	}
	start := max(0, same-margin)
	for range contextLines + 1 {
		start = max(0, strings.LastIndexByte(a[:start], '\n'))
	}
	if start > 0 {
		start++
	}
	for head := a[:start]; head != ""; skipped++ {
		_, next := data.LineEnd(head)
		head = head[next:]
	}
	tail := 0
	for same+tail+margin <= min(len(a), len(b)) && strings.HasSuffix(a[:len(a)-tail], b[len(b)-tail-margin:len(b)-tail]) {
		tail += margin
	}
	tail = max(0, tail-margin)
	for range contextLines + 1 {
		_, rest, _ := strings.Cut(a[len(a)-tail:], "\n")
		tail = len(rest)
	}
	return a[start : len(a)-tail], b[start : len(b)-tail], skipped
}

// A span is a range of lines in each text.
type span struct{ aStart, aEnd, bStart, bEnd int }

func format(a, b []string, skipped int) string {
	changes := compare(a, b)
	if len(changes) == 0 {
		return ""
	}
	var out strings.Builder
	write := func(mark byte, lines []string) {
		for _, line := range lines {
			out.WriteByte(mark)
			out.WriteString(line)
		}
	}
	out.WriteString("--- \n+++ \n")
	for len(changes) > 0 {
		n := 1
		for n < len(changes) && changes[n].aStart-changes[n-1].aEnd <= 2*contextLines {
			n++
		}
		first, last := changes[0], changes[n-1]
		lead, trail := min(contextLines, first.aStart), min(contextLines, len(a)-last.aEnd)
		out.WriteString("@@ -" + lineRange(skipped+first.aStart-lead, skipped+last.aEnd+trail) +
			" +" + lineRange(skipped+first.bStart-lead, skipped+last.bEnd+trail) + " @@\n")
		at := first.aStart - lead
		for _, c := range changes[:n] {
			write(' ', a[at:c.aStart])
			write('-', a[c.aStart:c.aEnd])
			write('+', b[c.bStart:c.bEnd])
			at = c.aEnd
		}
		write(' ', a[at:at+trail])
		changes = changes[n:]
	}
	return out.String()
}

func lineRange(start, end int) string {
	switch end - start {
	case 0:
		return strconv.Itoa(start) + ",0"
	case 1:
		return strconv.Itoa(end)
	}
	return strconv.Itoa(start+1) + "," + strconv.Itoa(end-start)
}
