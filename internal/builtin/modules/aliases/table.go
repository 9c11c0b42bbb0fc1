package aliases

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/textedit"
)

// A Table is the file of mail aliases.
type Table struct {
	file    *textfile.File
	entries []entry
}

// An entry is an alias with its continuation lines, or else one line of another kind.
type entry struct {
	text          string
	alias, target string
	comment       string // at the end of its first line, with the space before it
}

// Open reads the file that the setting aliases.file names.
func Open(ctx context.Context, env fn.Env) (*Table, error) {
	f, err := textfile.ReadConfigured(ctx, env, "aliases.file")
	if err != nil {
		return nil, err
	}
	return &Table{f, parse(f.Text)}, nil
}

func parse(text string) (entries []entry) {
	for _, line := range textedit.Lines(text) {
		body, comment := cutComment(textedit.Chomp(line))
		alias, target, isAlias := strings.Cut(body, ":")
		switch last := len(entries) - 1; {
		case body != "" && textedit.Indent(line) != "" && last >= 0 && entries[last].alias != "":
			entries[last].text += line
			entries[last].target = strings.TrimSpace(entries[last].target + " " + strings.TrimSpace(body))
		case isAlias:
			entries = append(entries, entry{line, strings.TrimSpace(alias), strings.TrimSpace(target), comment})
		default:
			entries = append(entries, entry{text: line})
		}
	}
	return entries
}

// cutComment cuts a line before the space that leads up to a # outside quotes.
func cutComment(line string) (body, comment string) {
	end, quoted := len(line), false
	for i := range len(line) {
		if line[i] == '"' {
			quoted = !quoted
		} else if line[i] == '#' && !quoted && (i == 0 || line[i-1] == ' ' || line[i-1] == '\t') {
			end = i
			break
		}
	}
	body = strings.TrimRight(line[:end], " \t")
	if end == len(line) {
		return body, ""
	}
	return body, line[len(body):]
}

// Target returns where an alias leads, or "".
func (t *Table) Target(alias string) string {
	for _, e := range slices.Backward(t.entries) {
		if e.alias == alias {
			return e.target
		}
	}
	return ""
}

// Set makes an alias lead to target, and drops its later entries.
func (t *Table) Set(alias, target string) error {
	if err := cmp.Or(textedit.CheckWord("the alias", alias, ":#"), textedit.CheckOneLine("target", target)); err != nil {
		return err
	}
	if body, _ := cutComment(target); body != target || target == "" {
		return errors.New("target must not be empty, or hold a comment")
	}
	newline := textedit.Newline(t.file.Text)
	at, comment := slices.IndexFunc(t.entries, func(e entry) bool { return e.alias == alias }), ""
	if at >= 0 {
		comment = t.entries[at].comment
		t.Remove(alias)
	} else if at = len(t.entries); at > 0 && textedit.Ending(t.entries[at-1].text) == "" {
		t.entries[at-1].text += newline
	}
	t.entries = slices.Insert(t.entries, at, entry{alias + ": " + target + comment + newline, alias, target, comment})
	return nil
}

// Remove removes an alias.
func (t *Table) Remove(alias string) {
	t.entries = slices.DeleteFunc(t.entries, func(e entry) bool { return e.alias == alias && alias != "" })
}

// Save writes the file and runs newaliases, if that is installed. As in Salt its failure is no error, since
// a mail server that is not yet set up builds the database itself later; it comes back as a warning.
func (t *Table) Save(ctx context.Context) (warnings []string, err error) {
	var text strings.Builder
	for _, e := range t.entries {
		text.WriteString(e.text)
	}
	if err := t.file.Save(text.String()); err != nil {
		return nil, err
	}
	if _, err := (hosttool.Command{Name: "newaliases"}).Do(ctx); err != nil && !errors.Is(err, hosttool.ErrNotInstalled) {
		warnings = []string{err.Error()}
	}
	return warnings, nil
}
