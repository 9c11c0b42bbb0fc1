// Package inistate holds the ini states, which manage options and sections of INI files.
package inistate

import (
	"context"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/ini"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the states to r.
func Register(r *state.Registry) {
	state.Add(r, "ini.options_present", "Set options in an INI file.", textfile.State(optionsPresent)).Strict = true
	state.Add(r, "ini.options_absent", "Remove options from an INI file.", textfile.State(optionsAbsent)).Strict = true
	state.Add(r, "ini.sections_present", "Add sections to an INI file.", textfile.State(sectionsPresent)).Strict = true
	state.Add(r, "ini.sections_absent", "Remove sections from an INI file.", textfile.State(sectionsAbsent)).Strict = true
}

type nameArg struct {
	Name string `arg:"name,required" doc:"the path of the file"`
}

// A report gathers what a state does. As in Salt, test mode shows only its lines.
type report struct {
	changes *data.Map
	lines   []string
}

func (r *report) noteKey(verb, section string, key data.Value) {
	if section != "" {
		section = " in section " + section
	}
	r.lines = append(r.lines, verb+" key "+data.Str(key)+section+".\n")
}

// in returns the changes of a section.
func (r *report) in(section string) *data.Map {
	if section == "" {
		return r.changes
	}
	changes, has := r.changes.Value(section).(*data.Map)
	if !has {
		changes = &data.Map{}
		r.changes.Set(section, changes)
	}
	return changes
}

func (r *report) plan(f ini.File) state.Plan {
	if r.changes.Len() == 0 {
		return state.Plan{Comment: "No anomaly detected"}
	}
	return state.Plan{Comment: strings.Join(r.lines, ""), Done: "Changes take effect", Apply: textfile.Commit(r.changes, f.Save)}
}

type presentArgs struct {
	nameArg
	Sections *data.Map `arg:"sections" doc:"a map of options for each section; other values are options above the first"`
	ini.SeparatorArg
	Strict bool `arg:"strict" doc:"remove all other options from these sections, and from above the first"`
}

func optionsPresent(_ context.Context, _ fn.Env, a presentArgs) (state.Plan, error) {
	f, err := ini.Open(a.Name, a.Separator)
	if err != nil {
		return state.Plan{}, err
	}
	top := &data.Map{}
	wanted := data.MapOf("", top)
	for key, value := range a.Sections.All() {
		if options, isSection := value.(*data.Map); isSection {
			wanted.Set(data.Str(key), options)
		} else {
			top.Set(key, value)
		}
	}
	before := ini.Parse(f.String(), a.Separator)
	var r report
	if r.changes, err = f.Update(a.Sections); err != nil {
		return state.Plan{}, err
	}
	for key, options := range wanted.All() {
		name, named := key.(string), map[string]bool{}
		old, now := before.Section(name), f.Section(name)
		for _, option := range options.(*data.Map).Keys() {
			option := data.Str(option)
			if named[option] = true; old.Value(option) == now.Value(option) {
				r.noteKey("Unchanged", name, option)
			} else {
				r.noteKey("Changed", name, option)
			}
		}
		for option, value := range old.All() {
			if a.Strict && a.Sections.Len() > 0 && !named[option.(string)] {
				f.RemoveOption(name, option.(string))
				r.in(name).Set(option, ini.Change(value, nil))
				r.noteKey("Deleted", name, option)
			}
		}
	}
	return r.plan(f), nil
}

type absentArgs struct {
	nameArg
	Sections *data.Map `arg:"sections" doc:"a list of options for each section; a name without a list is an option above the first"`
	ini.SeparatorArg
}

func optionsAbsent(_ context.Context, _ fn.Env, a absentArgs) (state.Plan, error) {
	f, err := ini.Open(a.Name, a.Separator)
	if err != nil {
		return state.Plan{}, err
	}
	r := report{changes: &data.Map{}}
	for key, value := range a.Sections.All() {
		section := data.Str(key)
		options, isList := names(value)
		if key == nil {
			section = ""
		} else if !isList && f.Section(section) == nil {
			section, options = "", []string{section}
		}
		for _, option := range options {
			if old := f.RemoveOption(section, option); old != nil {
				r.in(section).Set(option, old)
				r.noteKey("Deleted", section, option)
			}
		}
	}
	return r.plan(f), nil
}

// names returns the items of a list or the keys of a map, or else the one name.
func names(v data.Value) (texts []string, several bool) {
	items, several := data.Items(v)
	if m, isMap := v.(*data.Map); isMap {
		items, several = m.Keys(), true
	} else if !several && v != nil {
		items = []data.Value{v}
	}
	for _, item := range items {
		texts = append(texts, data.Str(item))
	}
	return texts, several
}

type sectionArgs struct {
	nameArg
	Sections data.Value `arg:"sections" doc:"a list of the sections' names"`
	ini.SeparatorArg
}

func sectionsPresent(_ context.Context, _ fn.Env, a sectionArgs) (state.Plan, error) {
	f, err := ini.Open(a.Name, a.Separator)
	if err != nil {
		return state.Plan{}, err
	}
	var r report
	wanted := &data.Map{}
	sections, _ := names(a.Sections)
	for _, name := range sections {
		if f.Section(name) == nil {
			wanted.Set(name, &data.Map{})
			r.lines = append(r.lines, "Created new section "+name+".\n")
		}
	}
	r.changes, err = f.Update(wanted)
	return r.plan(f), err
}

func sectionsAbsent(_ context.Context, _ fn.Env, a sectionArgs) (state.Plan, error) {
	f, err := ini.Open(a.Name, a.Separator)
	if err != nil {
		return state.Plan{}, err
	}
	r := report{changes: &data.Map{}}
	sections, _ := names(a.Sections)
	for _, name := range sections {
		if old := f.RemoveSection(name); old != nil {
			r.changes.Set(name, old)
			r.lines = append(r.lines, "Deleted section "+name+".\n")
		}
	}
	return r.plan(f), nil
}
