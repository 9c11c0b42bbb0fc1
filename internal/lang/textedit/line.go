package textedit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/regex"
)

// A LineEdit is the edit of file.line. Match, Before and After pick lines by text or regular expression.
type LineEdit struct {
	Mode                 string // ensure, insert, replace or delete
	Content              *string
	Match, Before, After string
	Location             string // start or end
	Indent               bool   // take the indentation of the neighbouring line
}

// Edit returns the lines with the edit made. New content is one item, however many lines it has.
func (e LineEdit) Edit(lines []string) ([]string, error) {
	mode := strings.ToLower(e.Mode)
	switch {
	case mode == "":
		return nil, errors.New("mode is needed: ensure, insert, replace or delete")
	case !slices.Contains([]string{"ensure", "insert", "replace", "delete"}, mode):
		return nil, fmt.Errorf("unknown mode %q: want ensure, insert, replace or delete", e.Mode)
	case e.Content == nil && mode != "delete":
		return nil, errors.New("content can only be empty if mode is delete")
	case mode == "replace" || mode == "delete":
		return e.change(lines, mode == "delete")
	case mode == "insert" && e.Location != "":
		return e.insertAtLocation(lines)
	case e.Before == "" && e.After == "" && mode == "insert":
		return nil, errors.New(`on insert either "location" or "before/after" conditions are required`)
	}
	before, err := onlyMatch(lines, "before", e.Before)
	if err != nil {
		return nil, err
	}
	after, err := onlyMatch(lines, "after", e.After)
	switch {
	case err != nil:
		return nil, err
	case before < 0 && after < 0:
		return nil, errors.New(`no line matches "before" or "after", so it is not known where to put the content`)
	case before < 0:
		return e.insertBelow(lines, after+1, lines[after]), nil
	case mode == "insert":
		return e.insertAbove(lines, before, lines[before]), nil
	case after >= 0:
		return e.ensureBetween(lines, after, before)
	case before == 0:
		return e.insertAbove(lines, 0, ""), nil
	}
	return e.insertAbove(lines, before, lines[before-1]), nil
}

// change replaces the first line that matches, or deletes it with all its copies.
func (e LineEdit) change(lines []string, remove bool) ([]string, error) {
	pattern := e.Match
	if pattern == "" && e.Before == "" && e.After == "" && e.Content != nil {
		pattern = *e.Content
		if _, err := regex.Compile(pattern, 0); err != nil {
			pattern = regex.Escape(pattern)
		}
	}
	matches, err := matching(lines, pattern, 1)
	if err != nil || len(matches) == 0 {
		return lines, err
	}
	at := matches[0]
	if remove {
		return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return line == lines[at] }), nil
	}
	return splice(lines, at, at+1, e.indented(lines[at])), nil
}

func (e LineEdit) insertAtLocation(lines []string) ([]string, error) {
	switch {
	case e.Location == "start" && len(lines) == 0:
		return []string{*e.Content + "\n"}, nil
	case e.Location == "start":
		content, first := strings.TrimRight(*e.Content, Space), strings.TrimPrefix(lines[0], ByteOrderMark)
		edited := LineEdit{Content: &content}.insertBelow(slices.Concat([]string{first}, lines[1:]), 0, "")
		edited[0] = strings.TrimSuffix(lines[0], first) + edited[0]
		return edited, nil
	case e.Location != "end":
		return nil, fmt.Errorf("unknown location %q: want start or end", e.Location)
	case len(lines) == 0:
		return []string{*e.Content}, nil
	case Ending(lines[len(lines)-1]) != "":
		return e.insertAbove(lines, len(lines), ""), nil
	}
	return e.insertAbove(lines, len(lines), lines[len(lines)-1]), nil
}

func (e LineEdit) ensureBetween(lines []string, after, before int) ([]string, error) {
	content := e.indented(lines[after])
	switch gap := before - after - 1; {
	case gap == 0 || gap == 1:
		return splice(lines, after+1, before, content), nil
	case gap > 1 && (e.fills(lines[after+1:before], content) || slices.ContainsFunc(lines[after+1:before], e.is)):
		return lines, nil
	case gap < 0:
		return nil, errors.New(`the line that matches "before" must come below the one that matches "after"`)
	}
	return nil, errors.New(`found more than one line between boundaries "before" and "after"`)
}

func (e LineEdit) is(line string) bool { return strings.TrimLeft(line, Space) == *e.Content }

// insertBelow makes the content start at lines[at], unless it does. model gives the indentation.
func (e LineEdit) insertBelow(lines []string, at int, model string) []string {
	content := e.indented(model)
	if e.fills(lines[at:min(len(lines), at+height(content))], content) {
		return lines
	}
	return splice(lines, at, at, content)
}

// insertAbove makes the content end just before lines[at], unless it does.
func (e LineEdit) insertAbove(lines []string, at int, model string) []string {
	content := e.indented(model)
	if e.fills(lines[max(0, at-height(content)):at], content) {
		return lines
	}
	return splice(lines, at, at, content)
}

func height(content string) int { return max(1, len(Lines(content))) }

// fills reports whether lines are the content, as it was given or as it would be written.
func (e LineEdit) fills(lines []string, indented string) bool {
	bare := func(text string) string { return strings.TrimRight(strings.ReplaceAll(text, "\r\n", "\n"), Space) }
	there := bare(strings.Join(lines, ""))
	return len(lines) > 0 && (there == bare(indented) || there == bare(*e.Content))
}

func (e LineEdit) indented(model string) string {
	if !e.Indent {
		return *e.Content
	}
	return Indent(model) + strings.TrimLeft(*e.Content, Space)
}

// splice puts content in place of lines[start:end]. The text ends with a line break if it did before.
func splice(lines []string, start, end int, content string) []string {
	newline := cmp.Or(Ending(lines[min(start, len(lines)-1)]), Ending(lines[0]), "\n")
	open := end == len(lines) && Ending(lines[end-1]) == ""
	if Ending(content) == "" && !open {
		content = strings.TrimRight(content, Space) + newline
	}
	edited := slices.Concat(lines[:start], []string{content}, lines[end:])
	if open && start == end {
		edited[start-1] += newline
	}
	return edited
}

// matching returns the places of the first few lines that contain pattern or match it.
func matching(lines []string, pattern string, most int) ([]int, error) {
	if pattern == "" {
		return nil, nil
	}
	re, err := regex.Compile(pattern, regex.DotAll)
	if err != nil {
		return nil, fmt.Errorf("pattern %q: %w", pattern, err)
	}
	var places []int
	for i := 0; i < len(lines) && len(places) < most; i++ {
		matches, err := found(re.Search(lines[i]))
		if body, isDOS := strings.CutSuffix(lines[i], "\r\n"); isDOS && !matches && err == nil {
			matches, err = found(re.Search(body))
		}
		if err != nil {
			return nil, err
		}
		if matches || strings.Contains(lines[i], pattern) {
			places = append(places, i)
		}
	}
	return places, nil
}

// onlyMatch returns the place of the one line that matches, or -1.
func onlyMatch(lines []string, argument, pattern string) (int, error) {
	places, err := matching(lines, pattern, 2)
	switch {
	case err != nil || len(places) == 0:
		return -1, err
	case len(places) > 1:
		return -1, fmt.Errorf("found more than expected occurrences in %q expression: lines %d and %d match", argument, places[0]+1, places[1]+1)
	}
	return places[0], nil
}
