package textedit

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/regex"
)

// A Block is the edit of file.blockreplace: the content between two markers.
type Block struct {
	Start, End, Content string
	// Newline says whether to add a line break to Content. If nil, one is added where it is missing.
	Newline *bool

	// At most one of these says where a missing block goes. Before and After are regular expressions.
	Append, Prepend bool
	Before, After   string
}

// ErrNoMarkers reports a block that is missing, and has no place to go.
var ErrNoMarkers = errors.New("cannot edit marked block: markers were not found in file")

// Edit returns text with the content in every marked block.
func (b Block) Edit(text string) (string, error) {
	if err := b.check(); err != nil {
		return "", err
	}
	newline := Newline(text)
	content := strings.ReplaceAll(strings.ReplaceAll(b.Content, "\r\n", "\n"), "\n", newline)
	if b.Newline == nil && !strings.HasSuffix(content, "\n") || b.Newline != nil && *b.Newline {
		content += newline
	}
	var out strings.Builder
	inside, seen := false, false
	for _, line := range Lines(text) {
		if strings.Contains(line, b.Start) {
			inside = true
		} else if inside {
			at := strings.Index(line, b.End)
			if at < 0 {
				continue
			}
			line, inside, seen = content+Chomp(line[at:])+cmp.Or(Ending(line), newline), false, true
		}
		out.WriteString(line)
	}
	switch {
	case inside:
		return "", errors.New("unterminated marked block: end of file reached before marker_end")
	case seen:
		return out.String(), nil
	}
	return b.place(text, b.Start+newline+content+Chomp(b.End), newline)
}

func (b Block) check() error {
	places := 0
	for _, given := range []bool{b.Append, b.Prepend, b.Before != "", b.After != ""} {
		if given {
			places++
		}
	}
	switch {
	case places > 1:
		return errors.New("only one of append_if_not_found, prepend_if_not_found, insert_before_match and insert_after_match is permitted")
	case b.Start == "" || b.End == "" || strings.Contains(b.End, b.Start):
		return errors.New("the markers must not be empty, and marker_end must not contain marker_start")
	case strings.Contains(b.Content, b.Start) || strings.Contains(b.Content, b.End):
		return errors.New("the content must not contain a marker, or the block could not be found again")
	}
	return cmp.Or(CheckOneLine("marker_start", Chomp(b.Start)), CheckOneLine("marker_end", Chomp(b.End)))
}

func (b Block) place(text, block, newline string) (string, error) {
	switch {
	case b.Prepend:
		return Prepend(text, newline, block), nil
	case b.Append:
		return Append(text, newline, block), nil
	case b.Before == "" && b.After == "":
		return "", ErrNoMarkers
	}
	re, err := regex.Compile(b.Before+b.After, 0)
	if err != nil {
		return "", fmt.Errorf("pattern %q: %w", b.Before+b.After, err)
	}
	at := 0
	for _, line := range Lines(text) {
		switch matches, err := found(re.Search(line)); {
		case err != nil:
			return "", err
		case matches && b.After != "":
			at += len(line)
			fallthrough
		case matches:
			return Append(text[:at], newline, block) + text[at:], nil
		}
		at += len(line)
	}
	return "", ErrNoMarkers
}
