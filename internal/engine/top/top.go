// Package top reads top files, which assign SLS files to targets, for pillar and for states.
//
// It does no rendering: Parse takes what a renderer made of a file.
package top

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/brine-fleet/brine/internal/lang/charset"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// A Top is a top file, or several that were merged.
type Top struct {
	Sections []Section
	Includes []string // names or globs of more top files
}

// A Section holds the entries under one environment.
type Section struct {
	Env     string
	Entries []Entry
}

// An Entry is one target and what it is given.
type Entry struct {
	Target        target.Spec
	Names         []string // of SLS files; they may be globs
	Order         int
	IgnoreMissing bool
	Others        []Item // in a top file of states, each names an SLS of another environment
	File          *File

	typed bool // whether the file gives the target's type
}

// An Item is a key and its value, in the list of an entry.
type Item struct {
	Key   string
	Value data.Value
}

// Path returns the place of the top file in a tree, given the state_top option.
func Path(option string) string {
	return cmp.Or(strings.TrimPrefix(strings.TrimPrefix(option, "salt://"), "/"), "top.sls")
}

// PathsOf returns the files that an SLS name may stand for, of which the first that is there counts.
func PathsOf(name string) []string {
	if stem := strings.ReplaceAll(name, ".", "/"); fs.ValidPath(stem) {
		return []string{stem + ".sls", stem + "/init.sls"}
	}
	return nil
}

// MaxIncludeDepth bounds a chain of SLS files that include one another.
const MaxIncludeDepth = 500

// ErrTooDeep reports a chain that is longer.
var ErrTooDeep = fmt.Errorf("includes are nested more than %d deep", MaxIncludeDepth)

// A File is a file as it was written, for placing errors.
type File struct {
	Name string
	Text []byte

	searched atomic.Int64 // bytes, by every call of Where
}

// maxSearched keeps a large file with a fault in every state from costing the square of its size.
const maxSearched = 32 << 20

// Where returns "name:line" for the place that words lead to: each is looked for from where the
// one before it was found. Lines are those of the template, which is what its author edits, so a
// word that the template computes has none, and the place is that of the word before it.
func (f *File) Where(words ...string) string {
	if f.searched.Add(int64(len(f.Text))) > maxSearched+int64(len(f.Text)) {
		return f.Name
	}
	lines, at := bytes.Split(charset.Clean(f.Text), []byte("\n")), -1
	for _, word := range words {
		from := max(at, 0)
		if at < 0 { // The first word is a top-level key, which earlier lines may refer to.
			from = max(0, slices.IndexFunc(lines, func(line []byte) bool { return bytes.HasPrefix(line, []byte(word+":")) }))
		}
		if i := slices.IndexFunc(lines[from:], func(line []byte) bool { return spells(string(line), word) }); i >= 0 {
			at = from + i
		}
	}
	if at < 0 {
		return f.Name
	}
	return fmt.Sprintf("%s:%d", f.Name, at+1)
}

// spells reports whether a line of YAML has word as a whole key or item.
func spells(line, word string) bool {
	if strings.HasPrefix(strings.TrimSpace(line), "#") {
		return false
	}
	for _, quoted := range []string{"'" + strings.ReplaceAll(word, "'", "''") + "'", strconv.Quote(word)} {
		if strings.Contains(line, quoted) {
			return true
		}
	}
	for at := range len(line) {
		rest, found := strings.CutPrefix(line[at:], word)
		if !found {
			continue
		}
		before, after := strings.TrimRight(line[:at], " "), strings.TrimSpace(rest)
		if (before == "" || strings.ContainsAny(before[len(before)-1:], "-[{,:")) &&
			(after == "" || strings.ContainsAny(after[:1], ":,]}#")) {
			return true
		}
	}
	return false
}

// Parse reads the value that a file rendered to. Errors name the file and line.
func Parse(rendered data.Value, file *File) (*Top, error) {
	t := &Top{}
	sections, ok := rendered.(*data.Map)
	if !ok && data.Truthy(rendered) {
		return nil, fmt.Errorf("%s: got %s, want a map of environments", file.Name, data.TypeName(rendered))
	}
	for key, value := range sections.All() {
		env := data.Str(key)
		if env == "include" {
			names, isList := data.Items(value)
			if !isList {
				return nil, fmt.Errorf("%s: include: got %s, want a list", file.Where(env), data.TypeName(value))
			}
			for _, name := range names {
				t.Includes = append(t.Includes, data.Str(name))
			}
			continue
		}
		targets, ok := value.(*data.Map)
		if !ok {
			return nil, fmt.Errorf("%s: environment %q: got %s, want a map of targets", file.Where(env), env, data.TypeName(value))
		}
		entries := make([]Entry, 0, targets.Len())
		for expr, body := range targets.All() {
			entry := Entry{Target: target.Spec{Type: "compound", Expr: data.Str(expr)}, File: file}
			if err := entry.read(body); err != nil {
				return nil, entry.fault(env, err)
			}
			entries = append(entries, entry)
		}
		t.Sections = append(t.Sections, Section{env, entries})
	}
	return t, nil
}

func (e *Entry) read(body data.Value) error {
	items, isList := data.Items(body)
	if _, isName := body.(string); isName {
		items = []data.Value{body}
	} else if !isList {
		return fmt.Errorf("got %s, want a list of SLS names", data.TypeName(body))
	}
	for _, item := range items {
		switch item := item.(type) {
		case nil: // what a template leaves of an item that it has no name for
		case *data.Map:
			if kind, found := item.GetText("match"); found {
				e.Target.Type, e.typed = data.Str(kind), true
			}
			if order, found := item.GetText("order"); found {
				n, _ := strconv.ParseFloat(data.Str(order), 64) // As in Salt, anything else is 0.
				e.Order = int(n)
			}
			e.IgnoreMissing = e.IgnoreMissing || data.Truthy(item.Value("ignore_missing"))
			for key, value := range item.All() {
				if key != "match" && key != "order" && key != "ignore_missing" {
					e.Others = append(e.Others, Item{data.Str(key), value})
				}
			}
		case string, int:
			if name := data.Str(item); !slices.Contains(e.Names, name) {
				e.Names = append(e.Names, name)
			}
		default:
			return fmt.Errorf("got an item of type %s, want an SLS name or an option such as match", data.TypeName(item))
		}
	}
	return nil
}

func (e *Entry) fault(env string, cause error) error {
	return fmt.Errorf("%s: target '%s': %w", e.File.Where(env, e.Target.Expr), e.Target.Expr, cause)
}

// Merge joins pillar's top files. A target that comes again in an environment replaces the earlier
// one. The entries of each environment are then sorted by their order.
func Merge(tops ...*Top) *Top {
	merged := &Top{}
	for _, t := range tops {
		merged.Add(t.Sections, Replace)
	}
	for _, section := range merged.Sections {
		slices.SortStableFunc(section.Entries, func(a, b Entry) int { return cmp.Compare(a.Order, b.Order) })
	}
	return merged
}

// Add adds sections. For a target that comes again in an environment, settle gives the entry that takes the earlier one's place.
func (t *Top) Add(sections []Section, settle func(earlier, later Entry) Entry) {
	for _, section := range sections {
		i := slices.IndexFunc(t.Sections, func(s Section) bool { return s.Env == section.Env })
		if i < 0 {
			t.Sections = append(t.Sections, Section{section.Env, slices.Clone(section.Entries)})
			continue
		}
		s := &t.Sections[i]
		for _, entry := range section.Entries {
			if i := slices.IndexFunc(s.Entries, func(e Entry) bool { return e.Target.Expr == entry.Target.Expr }); i >= 0 {
				s.Entries[i] = settle(s.Entries[i], entry)
			} else {
				s.Entries = append(s.Entries, entry)
			}
		}
	}
}

// Replace settles on the later entry.
func Replace(_, later Entry) Entry { return later }

// Join settles on the names of both entries.
func Join(earlier, later Entry) Entry {
	if later.typed {
		earlier.Target, earlier.typed = later.Target, true
	}
	earlier.Names = slices.Clip(earlier.Names)
	for _, name := range later.Names {
		if !slices.Contains(earlier.Names, name) {
			earlier.Names = append(earlier.Names, name)
		}
	}
	return earlier
}

// Data returns the top as Salt shows it: environments, their targets, and the type and names of each.
func (t *Top) Data() *data.Map {
	all := &data.Map{}
	for _, section := range t.Sections {
		targets := &data.Map{Ordered: true}
		for _, entry := range section.Entries {
			body := data.ListOf(entry.Names...)
			if entry.typed {
				match := data.MapOf("match", entry.Target.Type)
				body.Items = slices.Insert(body.Items, 0, data.Value(match))
			}
			targets.Set(entry.Target.Expr, body)
		}
		all.Set(section.Env, targets)
	}
	return all
}
