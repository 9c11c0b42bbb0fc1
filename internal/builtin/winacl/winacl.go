// Package winacl gives a file the access list of Windows that a state's win_ arguments ask for.
package winacl

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// An Entry allows or denies one account some rights.
type Entry struct {
	Account   uint32 // as package hostos numbers them
	Deny      bool
	Rights    uint32
	Passes    uint8 // to what inside a folder
	Inherited bool
}

// A List is a file's entries, and whether it takes those that its folder passes down.
type List struct {
	Entries  []Entry
	Inherits bool
}

// Args are the arguments of a state. Other systems ignore them, so that one SLS can serve all.
type Args struct {
	Grants      data.Value `arg:"win_perms" doc:"Windows: for each account, a map of its perms and, for a folder, applies_to"`
	Denials     data.Value `arg:"win_deny_perms" doc:"Windows: the same, of what is denied"`
	Inheritance *bool      `arg:"win_inheritance" doc:"Windows: whether it takes what its folder passes down; by default that is left alone"`
	Reset       bool       `arg:"win_perms_reset" doc:"Windows: remove every other entry that is not inherited"`
}

// A Wish is what Args ask for.
type Wish struct {
	rules       []rule
	inheritance *bool
	reset       bool
}

type rule struct {
	Entry
	name  string
	shown *data.Map
}

// Parse returns nil if nothing is asked for. find returns the number of an account.
func (a Args) Parse(find func(name string) (uint32, bool)) (*Wish, error) {
	w := &Wish{inheritance: a.Inheritance, reset: a.Reset}
	for i, given := range []data.Value{a.Denials, a.Grants} {
		argument := []string{"win_deny_perms", "win_perms"}[i]
		byAccount, isMap := given.(*data.Map)
		if !isMap && given != nil {
			return nil, fmt.Errorf("%s: got %s, want a map of accounts", argument, data.TypeName(given))
		}
		for name, settings := range byAccount.All() {
			r, err := parseRule(settings)
			r.name, r.Deny = data.Str(name), i == 0
			var found bool
			if r.Account, found = find(r.name); err == nil && !found {
				err = errors.New("there is no such account")
			} else if err == nil && slices.ContainsFunc(w.rules, func(other rule) bool { return other.covers(r.Entry) }) {
				err = errors.New("that account is there twice")
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %s: %w", argument, r.name, err)
			}
			w.rules = append(w.rules, r)
		}
	}
	if w.rules == nil && w.inheritance == nil && !w.reset {
		return nil, nil
	}
	return w, nil
}

func parseRule(given data.Value) (r rule, err error) {
	rights := map[string]uint32{
		"full_control": 0x1f01ff, "modify": 0x1301bf, "read_execute": 0x1200a9, "read": 0x120089, "write": 0x100116,
		"list_folder": 0x1, "read_data": 0x1, "create_files": 0x2, "write_data": 0x2, "create_folders": 0x4, "append_data": 0x4,
		"read_ea": 0x8, "write_ea": 0x10, "traverse_folder": 0x20, "execute_file": 0x20, "delete_subfolders_files": 0x40,
		"read_attributes": 0x80, "write_attributes": 0x100,
		"delete": 0x10000, "read_permissions": 0x20000, "change_permissions": 0x40000, "take_ownership": 0x80000,
	}
	reaches := map[string]uint8{
		"this_folder_only": 0x0, "this_folder_files": 0x1, "this_folder_subfolders": 0x2, "this_folder_subfolders_files": 0x3,
		"files_only": 0x9, "subfolders_only": 0xa, "subfolders_files": 0xb,
	}
	var words []string
	reach := "this_folder_subfolders_files"
	settings, _ := given.(*data.Map)
	if err := (fn.Fields{"perms": &words, "applies_to": &reach}).Fill(settings); err != nil {
		return r, err
	} else if len(words) == 0 {
		return r, errors.New("want a map with perms, such as {perms: read}")
	}
	for _, word := range words {
		if rights[word] == 0 {
			return r, fmt.Errorf("perms: got %q, want some of %s", word, strings.Join(slices.Sorted(maps.Keys(rights)), ", "))
		}
		r.Rights |= rights[word]
	}
	var known bool
	if r.Passes, known = reaches[reach]; !known {
		return r, fmt.Errorf("applies_to: got %q, want one of %s", reach, strings.Join(slices.Sorted(maps.Keys(reaches)), ", "))
	}
	if r.shown = data.MapOf("permissions", settings.Value("perms")); settings.Has("applies_to") {
		r.shown.Set("applies_to", reach)
	}
	return r, nil
}

func (r rule) covers(e Entry) bool { return e.Account == r.Account && e.Deny == r.Deny }

// Over returns the list that a file with old is to have, without inherited entries, and the changes, or nil for none.
// As in Salt, a file that stops inheriting keeps as its own what it had inherited.
func (w *Wish) Over(old List, isDir bool) (List, *data.Map) {
	next, changes := List{Inherits: old.Inherits}, &data.Map{}
	note := func(section, name string, what data.Value) {
		if !changes.Has(section) {
			changes.Set(section, &data.Map{})
		}
		changes.Value(section).(*data.Map).Set(name, what)
	}
	if w.inheritance != nil && *w.inheritance != old.Inherits {
		next.Inherits = *w.inheritance
		changes.Set("inheritance", next.Inherits)
	}
	var own []Entry
	for _, e := range old.Entries {
		if !e.Inherited || !next.Inherits {
			e.Inherited = false
			own = append(own, e)
		}
	}
	for _, r := range w.rules {
		if !isDir {
			r.Passes = 0
		}
		held := slices.DeleteFunc(slices.Clone(own), func(e Entry) bool { return !r.covers(e) })
		if !slices.Equal(held, []Entry{r.Entry}) {
			note(r.kind()+"_perms", r.name, r.shown)
		}
		own, next.Entries = slices.DeleteFunc(own, r.covers), append(next.Entries, r.Entry)
	}
	for _, e := range own {
		if w.reset {
			note("remove_perms", hostos.DescribeUser(e.Account), e.kind())
		} else {
			next.Entries = append(next.Entries, e)
		}
	}
	// Windows stops at the first entry that decides.
	slices.SortStableFunc(next.Entries, func(a, b Entry) int { return strings.Compare(a.kind(), b.kind()) })
	if changes.Len() == 0 {
		return next, nil
	}
	return next, changes
}

func (e Entry) kind() string {
	if e.Deny {
		return "deny"
	}
	return "grant"
}

// Changes returns what Apply would change, or nil.
func (w *Wish) Changes(p files.Place) (*data.Map, error) {
	_, changes, err := w.at(p)
	return changes, err
}

func (w *Wish) at(p files.Place) (List, *data.Map, error) {
	st, err := p.Stat()
	if err != nil {
		return List{}, nil, err
	}
	old, err := read(p)
	next, changes := w.Over(old, st.IsDir())
	return next, changes, err
}

// Apply gives a file or a folder its list.
func (w *Wish) Apply(p files.Place) error {
	next, changes, err := w.at(p)
	if err != nil || changes == nil {
		return err
	}
	return write(p, next)
}

// Open is Apply for a new file that was made private, so that it was at no time more open than it is to be.
func (w *Wish) Open(p files.Place) error {
	first, _ := w.Over(List{Inherits: true}, false)
	first.Inherits = first.Inherits || !w.reset // It is to keep copies of what it inherits, so it must inherit that first.
	if err := write(p, first); err != nil {
		return err
	}
	return w.Apply(p)
}
