package filestate

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type transferArgs struct {
	nameArg
	Source   string `arg:"source,required" doc:"a path on the minion"`
	Force    bool   `arg:"force" doc:"replace what is at name"`
	Makedirs bool   `arg:"makedirs" doc:"make missing folders above name"`
}

// transfer plans work, unless path is taken.
func (a transferArgs) transfer(path, source, done, verb string, parents file.Perms, work func() (*data.Map, error)) (state.Plan, error) {
	if old, _, err := file.Look(path, false); err != nil || (old.Exists() && !a.Force) {
		return state.Plan{Comment: fmt.Sprintf(`The target file "%s" exists and will not be overwritten`, path)}, err
	}
	return state.Plan{
		Comment: fmt.Sprintf(`File "%s" is set to be %s to "%s"`, source, verb, path), Done: fmt.Sprintf(`%s "%s" to "%s"`, done, source, path),
		Apply: func(_ context.Context, result *state.Result) error {
			if err := needParent(path, a.Makedirs, parents, "The target directory "+filepath.Dir(path)+" is not present"); err != nil {
				return err
			}
			more, err := work()
			if err == nil {
				result.Changes = merged(data.MapOf(path, source), more)
			}
			return err
		},
	}, nil
}

type copyArgs struct {
	transferArgs
	Preserve bool `arg:"preserve" doc:"keep the owner and mode of the source, whatever else is given"`
	ownerArgs
	Mode    data.Value `arg:"mode" doc:"the mode of the copy; by default that of the source"`
	DirMode data.Value `arg:"dir_mode" doc:"the mode of the folders that makedirs makes"`
	Subdir  bool       `arg:"subdir" doc:"if name is a directory, copy into it"`
}

func copyState(_ context.Context, _ fn.Env, a copyArgs) (state.Plan, error) {
	path, pathErr := a.path()
	dirMode, modeErr := file.ParseMode(a.DirMode)
	source := file.ExpandHome(a.Source)
	st, _, err := file.Look(source, true)
	if err = cmp.Or(pathErr, modeErr, err); err != nil {
		return state.Plan{}, err
	} else if !st.Exists() {
		return fail(`Source file "%s" is not present`, source)
	}
	if a.Subdir && file.IsDir(path) {
		path = filepath.Join(path, filepath.Base(source))
	}
	if a.Preserve {
		own := file.PermsOf(&st)
		return a.transfer(path, source, "Copied", "copied", own.WithMode(cmp.Or(dirMode, own.Mode.ForFolder())), func() (*data.Map, error) {
			return nil, file.Copy(source, path, file.Perms{}, file.Perms{})
		})
	}
	return a.with(a.Mode, func(perms file.Perms) (state.Plan, error) {
		perms = perms.OrOwner().WithMode(cmp.Or(perms.Mode, file.ModeOf(st.Mode)))
		return a.transfer(path, source, "Copied", "copied", perms.WithMode(cmp.Or(dirMode, perms.Mode.ForFolder())), func() (*data.Map, error) {
			return perms.Changes(newborn(path, st.Mode&0o7777)), file.Copy(source, path, perms, perms.WithMode(file.Mode{}))
		})
	})
}

func rename(_ context.Context, _ fn.Env, a transferArgs) (state.Plan, error) {
	path, pathErr := nameArg{file.ExpandVariables(a.Name)}.path()
	source := file.ExpandVariables(file.ExpandHome(a.Source))
	st, _, err := file.Look(source, false)
	if err = cmp.Or(pathErr, err); err != nil {
		return state.Plan{}, err
	} else if !st.Exists() {
		return fine(`Source file "%s" has already been moved out of place`, source)
	}
	return a.transfer(path, source, "Moved", "moved", file.Perms{}, func() (*data.Map, error) { return nil, file.Move(source, path, true) })
}
