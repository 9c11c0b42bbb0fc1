package filestate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/builtin/winacl"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type directoryArgs struct {
	nameArg
	ownerArgs
	DirMode        data.Value `arg:"dir_mode" doc:"the mode of the directory, and with recurse of those inside it"`
	Mode           data.Value `arg:"mode" doc:"the same, if dir_mode is not given"`
	FileMode       data.Value `arg:"file_mode" doc:"with recurse, the mode of files; by default dir_mode"`
	Recurse        data.Value `arg:"recurse" doc:"what to set inside it too: a list of user, group and mode, perhaps with ignore_files, ignore_dirs or silent"`
	MaxDepth       *int       `arg:"max_depth" doc:"with recurse, how many levels of directories to enter"`
	ChildrenOnly   bool       `arg:"children_only" doc:"leave the owner and mode of the directory itself"`
	Makedirs       bool       `arg:"makedirs" doc:"make missing directories above it"`
	Clean          bool       `arg:"clean" doc:"remove all in it but what the file states that this one requires manage"`
	Exclude        []string   `arg:"exclude_pat" doc:"what clean keeps: globs, or regular expressions after E@"`
	FollowSymlinks bool       `arg:"follow_symlinks" doc:"set the owner and mode of a link's target, not of the link"`
	Force          bool       `arg:"force" doc:"replace a file or link that is in the way"`
	Backupname     string     `arg:"backupname" doc:"move what is in the way to this path"`
	AllowSymlink   bool       `arg:"allow_symlink" default:"true" doc:"accept a link to a directory"`
	winacl.Args
}

func directory(ctx context.Context, env fn.Env, a directoryArgs) (state.Plan, error) {
	path, err := a.path()
	if err != nil {
		return state.Plan{}, err
	} else if a.MaxDepth != nil && a.Clean {
		return fail("Cannot specify both max_depth and clean")
	}
	access, err := accessWish(a.Args)
	if err != nil {
		return state.Plan{}, err
	}
	if !data.Truthy(a.DirMode) && a.Mode != nil {
		a.DirMode = a.Mode
	}
	return a.with(a.DirMode, func(perms file.Perms) (state.Plan, error) {
		f := folder{directoryArgs: a, path: withoutLastSlash(path), perms: perms}
		plan, err := f.plan(ctx, env)
		if err != nil {
			return plan, err
		}
		return withAccess(plan, access, f.path, true, true)
	})
}

func withoutLastSlash(path string) string {
	if last := len(path) - 1; os.IsPathSeparator(path[last]) && last > len(filepath.VolumeName(path)) {
		return path[:last]
	}
	return path
}

// A folder is a directory, as a state wants it.
type folder struct {
	directoryArgs
	path  string
	perms file.Perms
}

func (f *folder) plan(ctx context.Context, env fn.Env) (state.Plan, error) {
	st, _, err := file.Look(f.path, false)
	if err != nil {
		return state.Plan{}, err
	}
	inside, silent, err := f.recursion()
	switch {
	case err != nil:
		return state.Plan{}, err
	case !st.IsDir() && (!st.IsLink() || !f.AllowSymlink || f.Force || !file.IsDir(f.path)):
		return f.planNew(&st)
	}
	var fixes file.Fixes
	if !f.ChildrenOnly {
		if err := fixes.Add(f.path, f.FollowSymlinks, f.perms); err != nil {
			return state.Plan{}, err
		}
	}
	if inside != nil {
		if err := fixes.AddInside(ctx, f.path, *inside); err != nil {
			return state.Plan{}, err
		}
	}
	changes, summary := &data.Map{}, &data.Map{}
	for _, fix := range fixes {
		changes.Set(fix.Name, fix.Changes)
		summary.Update(fix.Changes)
	}
	var cleaning *cleaner
	var strays []string
	if f.Clean {
		if cleaning, strays, err = f.lookForStrays(ctx, env, changes); err != nil {
			return state.Plan{}, err
		}
	}
	if changes.Len() == 0 {
		return fine("The directory %s is in the correct state", f.path)
	}
	return state.Plan{Changes: changes, Comment: listChanges(changes), Done: f.done(strays), Apply: func(_ context.Context, result *state.Result) error {
		if result.Changes = merged(changes, summary); silent {
			result.Changes = merged(data.MapOf("recursion", "Changes silenced"), summary)
		}
		return errors.Join(fixes.Apply(), cleaning.remove(strays, result.Changes))
	}}, nil
}

func (f *folder) done(strays []string) string {
	switch {
	case strays != nil:
		return "Files cleaned from directory " + f.path
	case f.ChildrenOnly:
		return "Directory " + f.path + "/* updated"
	}
	return "Directory " + f.path + " updated"
}

func (f *folder) lookForStrays(ctx context.Context, env fn.Env, changes *data.Map) (*cleaner, []string, error) {
	c, err := newCleaner(f.path)
	if err == nil {
		err = c.keepRequired(ctx, env)
	}
	if err != nil {
		return nil, nil, err
	}
	all, topmost, err := c.strays(ctx, f.Exclude)
	for _, path := range all {
		changes.Set(filepath.Join(f.path, path), data.MapOf("removed", "Removed due to clean"))
	}
	return c, topmost, err
}

func listChanges(byPath *data.Map) string {
	var text strings.Builder
	text.WriteString("The following files will be changed:\n")
	for path, changes := range byPath.All() {
		for key, value := range changes.(*data.Map).All() {
			fmt.Fprintf(&text, "%s: %s - %s\n", path, key, data.Str(value))
		}
	}
	return text.String()
}

// recursion reads the argument recurse. It returns nil if there is nothing to set.
func (f *folder) recursion() (_ *file.Recursion, silent bool, err error) {
	words, isList := data.Items(f.Recurse)
	has := func(word string) bool { return data.Contains(words, word) }
	known := []data.Value{"user", "group", "mode", "ignore_files", "ignore_dirs", "silent"}
	switch {
	case !data.Truthy(f.Recurse):
		return nil, false, nil
	case !isList:
		return nil, false, fn.SaltError(`"recurse" must be formed as a list of strings`)
	case slices.ContainsFunc(words, func(word data.Value) bool { return !data.Contains(known, word) }):
		return nil, false, fn.SaltError(`Types for "recurse" limited to "user", "group", "mode", "ignore_files", "ignore_dirs", "silent".`)
	case has("ignore_files") && has("ignore_dirs"):
		return nil, false, fn.SaltError(`Must not specify "recurse" options "ignore_files" and "ignore_dirs" at the same time.`)
	}
	perms, fileMode := f.perms, file.Mode{}
	if !has("user") {
		perms.User = nil
	}
	if !has("group") {
		perms.Group = nil
	}
	if !has("mode") {
		perms.Mode = file.Mode{}
	} else if fileMode, err = file.ParseMode(f.FileMode); err != nil {
		return nil, false, err
	}
	r := &file.Recursion{MaxDepth: f.MaxDepth, Follow: f.FollowSymlinks}
	if !has("ignore_dirs") {
		r.Dirs = perms
	}
	if !has("ignore_files") {
		r.Files = perms.WithMode(cmp.Or(fileMode, perms.Mode))
	}
	return r, has("silent"), nil
}

func (f *folder) planNew(old *files.Stat) (state.Plan, error) {
	kind := "File"
	if old.IsLink() {
		kind = "Symlink"
	}
	backup, err := backupPlace(f.path, f.Backupname, old, f.Force)
	switch {
	case err != nil:
		return state.Plan{}, err
	case old.Exists() && backup == "" && !f.Force:
		return fail("Specified location %s exists and is a %s", f.path, strings.ToLower(kind))
	}
	made := data.MapOf(f.path, data.MapOf("directory", "new"))
	forced := func(verb string) *data.Map {
		if !old.Exists() || backup != "" {
			return made
		}
		return merged(data.MapOf("forced", kind+" "+verb+" forcibly replaced"), made)
	}
	return state.Plan{Changes: forced("would be"), Comment: listChanges(made), Apply: func(_ context.Context, result *state.Result) error {
		err := needParent(f.path, f.Makedirs, f.perms, "No directory to create "+f.path+" in")
		if err == nil && old.Exists() {
			err = makeWay(f.path, backup, true)
		}
		if err == nil {
			err = file.MakeDirs(f.path, f.perms)
		}
		if err == nil {
			result.Changes = forced("was")
		}
		return err
	}}, nil
}

// backupPlace returns where what is at path should go, or "". A bare name is beside path.
func backupPlace(path, backupname string, old *files.Stat, force bool) (string, error) {
	switch {
	case backupname == "" || !old.Exists():
		return "", nil
	case !strings.Contains(filepath.ToSlash(backupname), "/"):
		backupname = filepath.Join(filepath.Dir(filepath.Clean(path)), backupname)
	case !filepath.IsAbs(backupname):
		return "", fn.SaltError("Backupname must be an absolute path or a file name: %s", backupname)
	}
	taken, _, err := file.Look(backupname, false)
	if taken.Exists() && !force {
		return "", fn.SaltError("File exists where the backup target %s should go", backupname)
	}
	return backupname, err
}

func makeWay(path, backup string, mayCopy bool) error {
	if backup == "" {
		return file.Remove(path)
	}
	return file.Move(path, backup, mayCopy)
}
