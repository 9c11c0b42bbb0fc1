// Package editstate holds the file states that edit part of a file.
package editstate

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/builtin/modules/fileedit"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the states to r.
func Register(r *state.Registry) {
	state.Add(r, "file.replace", "Replace the matches of a regular expression in a file.", textfile.State(replace)).Strict = true
	state.Add(r, "file.line", "Insert, replace or delete a line of a file.", textfile.State(line)).Strict = true
	state.Add(r, "file.blockreplace", "Manage what is between two markers in a file.", textfile.State(blockreplace)).Strict = true
	state.Add(r, "file.keyvalue", "Set keys in a file of keys and values.", textfile.State(keyvalue)).Strict = true
	state.Add(r, "file.comment", "Comment out the lines that match.", textfile.State(comment)).Strict = true
	state.Add(r, "file.uncomment", "Bring back the commented lines that match.", textfile.State(uncomment)).Strict = true
	state.Add(r, "file.append", "Add text to the end of a file that lacks it.", textfile.State(appendText)).Strict = true
	state.Add(r, "file.prepend", "Add text to the start of a file that lacks it.", textfile.State(prependText)).Strict = true
	state.Add(r, "file.patch", "Apply a patch to a file or a folder, if all of it fits.", patch)
}

const nothingNeeded = "No changes needed to be made"

type nameArg struct {
	Name string `arg:"name,required" doc:"the absolute path of the file"`
}

func (a nameArg) path() (string, error) {
	path := file.ExpandHome(a.Name)
	if !filepath.IsAbs(path) {
		return "", fn.SaltError("Specified file %s is not an absolute path", path)
	}
	return path, nil
}

// read reads the text file, which may be missing only if that is allowed.
func (a nameArg) read(mayBeMissing bool) (*textfile.File, error) {
	path, err := a.path()
	if err != nil {
		return nil, err
	}
	f, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	if !f.Exists() && !mayBeMissing {
		return nil, fmt.Errorf("%s: file not found", path)
	}
	return f, f.CheckText()
}

type showArg struct {
	ShowChanges bool `arg:"show_changes" default:"true" doc:"if False, report that there was a change, but not its text"`
}

// planOf returns the plan for a change. pending is its comment in test mode.
func planOf(c fileedit.Change, show bool, pending string) state.Plan {
	if !c.Needed() {
		return state.Plan{Comment: nothingNeeded}
	}
	return state.Plan{
		Changes: data.MapOf("diff", c.Report(show)), Comment: pending, Done: "Changes were made",
		Apply: func(ctx context.Context, _ *state.Result) error { return c.Save(ctx) },
	}
}

func willUpdate(f *textfile.File) string { return "File " + f.Dest.Path + " is set to be updated" }
