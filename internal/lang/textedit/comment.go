package textedit

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/brine-fleet/brine/internal/lang/regex"
)

// A Commenter comments out the lines that start with a pattern, or brings them back.
type Commenter struct {
	mark        string
	flags, body string // the pattern's leading (?i), and the rest without its anchors
	end         string // its final $
}

var patternParts = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^(\(\?[aimsux]+\))?\^*((?:\\.|.)*?)(\$?)$`)
})

// NewCommenter returns a Commenter for comments that start with mark.
func NewCommenter(pattern, mark string) (Commenter, error) {
	if mark == "" {
		return Commenter{}, errors.New("char must not be empty")
	}
	if _, err := regex.Compile(pattern, 0); err != nil {
		return Commenter{}, fmt.Errorf("regex %q: %w", pattern, err)
	}
	parts := patternParts().FindStringSubmatch(pattern)
	return Commenter{mark: mark, flags: parts[1], body: parts[2], end: parts[3]}, nil
}

// after compiles the pattern with something before it.
func (c Commenter) after(prefix string) (*regex.Regexp, error) {
	return regex.Compile(c.flags+prefix+"(?:"+c.body+")"+c.end, 0)
}

// A Rewrite is a text after some of its lines were changed.
type Rewrite struct {
	Text          string
	Before, After []string // only those lines
}

func (c Commenter) rewrite(text, prefix string, change func(line string) string) (r Rewrite, err error) {
	re, err := c.after(prefix)
	if err != nil {
		return r, err
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		subject := line
		if body, isDOS := strings.CutSuffix(line, "\r\n"); isDOS && c.end != "" {
			subject = body
		}
		if matches, err := re.Matches(subject); err != nil {
			return r, err
		} else if matches {
			r.Before = append(r.Before, line)
			line = change(line)
			r.After = append(r.After, line)
		}
		out.WriteString(line)
	}
	r.Text = out.String()
	return r, nil
}

// Comment puts the mark before each line that matches, even one that has it.
func (c Commenter) Comment(text string) (Rewrite, error) {
	return c.rewrite(text, "", func(line string) string { return c.mark + line })
}

// Uncomment takes the mark from each line that matches after it. White space stays.
func (c Commenter) Uncomment(text string) (Rewrite, error) {
	return c.rewrite(text, regex.Escape(c.mark)+`\s*`, func(line string) string { return strings.TrimLeft(line, c.mark) })
}

// IsComment reports whether a line starts with the mark, after any white space.
func (c Commenter) IsComment(line string) bool {
	return strings.HasPrefix(strings.TrimLeft(line, Space), c.mark)
}

// HasCommented reports whether the pattern follows the mark anywhere in text.
func (c Commenter) HasCommented(text string) (bool, error) {
	uncommented := strings.ReplaceAll("\n"+text, "\n"+c.mark, "\n") // for a pattern with a ^ inside
	if has, err := c.search(text, regex.Escape(c.mark), ""); has || err != nil {
		return has, err
	}
	return c.search(uncommented, "^", "")
}

// HasUncommented reports whether a line matches after its indentation.
func (c Commenter) HasUncommented(text string) (bool, error) {
	if c.end != "" {
		return c.search(text, `^[ \t]*`, `\r?$`)
	}
	return c.search(text, `^[ \t]*`, "")
}

func (c Commenter) search(text, prefix, suffix string) (bool, error) {
	return Replacement{Pattern: c.flags + prefix + "(?:" + c.body + ")" + suffix, Flags: regex.Multiline}.Search(text)
}
