// Package ini is Salt's ini module. It changes only the lines that it is asked to.
package ini

import (
	"cmp"
	"context"

	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "ini.get_ini", "Return all the options and sections of an INI file.", getAll)
	fn.Add(r, "ini.get_section", "Return the options of a section.", getSection)
	fn.Add(r, "ini.get_option", "Return the value of an option, or None.", getOption)
	fn.Add(r, "ini.set_option", "Set options, and return those that changed.", textfile.Function(setOption))
	fn.Add(r, "ini.remove_option", "Remove an option, and return its value.", textfile.Function(removeOption))
	fn.Add(r, "ini.remove_section", "Remove a section, and return its options.", textfile.Function(removeSection))
}

// A File is a Document on disk.
type File struct {
	*Document
	file *textfile.File
}

// Open reads an INI file. A missing one is empty.
func Open(path, separator string) (File, error) {
	f, err := textfile.Read(path)
	if err != nil {
		return File{}, err
	}
	return File{Parse(f.Text, separator), f}, f.CheckText()
}

// Save writes the file, if it has changed.
func (f File) Save(context.Context) error { return f.file.Update(f.String()) }

type fileArg struct {
	Path string `arg:"file_name,required" doc:"the path of the file"`
}

// SeparatorArg is the argument that every ini function has.
type SeparatorArg struct {
	Separator string `arg:"separator" default:"=" doc:"what stands between a key and its value"`
}

type allArgs struct {
	fileArg
	SeparatorArg
}

func getAll(_ context.Context, _ fn.Env, a allArgs) (data.Value, error) {
	f, err := Open(a.Path, a.Separator)
	if err != nil {
		return nil, err
	}
	return f.All(), nil
}

type sectionArgs struct {
	fileArg
	Section string `arg:"section,required" doc:"the name of the section"`
	SeparatorArg
}

func getSection(_ context.Context, _ fn.Env, a sectionArgs) (data.Value, error) {
	f, err := Open(a.Path, a.Separator)
	if err != nil {
		return nil, err
	}
	return cmp.Or(f.Section(a.Section), &data.Map{}), nil
}

func removeSection(ctx context.Context, _ fn.Env, a sectionArgs) (data.Value, error) {
	f, err := Open(a.Path, a.Separator)
	if err != nil {
		return nil, err
	}
	if old := f.RemoveSection(a.Section); old != nil {
		return old, f.Save(ctx)
	}
	return nil, nil
}

type optionArgs struct {
	fileArg
	Section string `arg:"section" doc:"the name of the section; None for the options above the first"`
	Option  string `arg:"option,required" doc:"the name of the option"`
	SeparatorArg
}

func getOption(_ context.Context, _ fn.Env, a optionArgs) (data.Value, error) {
	f, err := Open(a.Path, a.Separator)
	if err != nil {
		return nil, err
	}
	return f.Section(a.Section).Value(a.Option), nil
}

func removeOption(ctx context.Context, _ fn.Env, a optionArgs) (data.Value, error) {
	f, err := Open(a.Path, a.Separator)
	if err != nil {
		return nil, err
	}
	old := f.RemoveOption(a.Section, a.Option)
	return old, f.Save(ctx)
}

type setArgs struct {
	fileArg
	Sections *data.Map `arg:"sections" doc:"a map of options for each section; other values are options above the first"`
	SeparatorArg
}

func setOption(ctx context.Context, _ fn.Env, a setArgs) (data.Value, error) {
	f, err := Open(a.Path, a.Separator)
	if err != nil {
		return nil, err
	}
	changes, err := f.Update(a.Sections)
	if err != nil {
		return nil, err
	}
	return changes, f.Save(ctx)
}
