package file

import (
	"context"
	"slices"
	"time"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Remove removes a file, a link or a whole folder. If there is none, that is no error.
func Remove(path string) error {
	if err := At(path, false, files.Place.Remove); !files.Missing(err) {
		return err
	}
	return nil
}

type removeArgs struct {
	pathArg
	Rest *data.Map `arg:"**kwargs" doc:"ignored"`
}

func remove(_ context.Context, _ fn.Env, a removeArgs) (data.Value, error) {
	path, err := a.absolute()
	if err != nil {
		return nil, err
	}
	st, _, err := Look(path, false)
	if err == nil {
		err = Remove(path)
	}
	if err != nil {
		return nil, fn.SaltError("Could not remove '%s': %w", path, err)
	}
	return st.Exists(), nil
}

type rmdirArgs struct {
	pathArg
	Recurse   bool `arg:"recurse" doc:"first remove the empty folders inside it"`
	Verbose   bool `arg:"verbose" doc:"list what was removed, and what could not be"`
	OlderThan int  `arg:"older_than" doc:"only folders that have not changed for this many days"`
}

func rmdir(ctx context.Context, _ fn.Env, a rmdirArgs) (data.Value, error) {
	path, err := a.absolute()
	if err != nil {
		return nil, err
	} else if !IsDir(path) {
		return nil, fn.SaltError("A valid directory was not specified.")
	}
	var dirs []string
	consider := func(p files.Place, st *files.Stat) (bool, error) {
		if st.IsDir() && (a.OlderThan == 0 || time.Unix(st.Mtim.Unix()).Before(time.Now().AddDate(0, 0, -a.OlderThan))) {
			dirs = append(dirs, p.Path)
		}
		return true, ctx.Err()
	}
	if err := At(path, false, func(p files.Place) error {
		st, err := p.Stat()
		if _, _ = consider(p, &st); err != nil || !a.Recurse {
			return err
		}
		return p.Walk(consider)
	}); err != nil {
		return nil, err
	}
	deleted, failures := &data.List{}, &data.List{}
	for _, dir := range slices.Backward(dirs) {
		if err := AtExactly(dir, files.Place.Rmdir); err != nil {
			failures.Items = append(failures.Items, data.ListOf(dir, err.Error()))
		} else {
			deleted.Items = append(deleted.Items, dir)
		}
	}
	result := len(failures.Items) == 0 && (a.Recurse || len(dirs) > 0)
	if a.Verbose {
		return data.MapOf("deleted", deleted, "errors", failures, "result", result), nil
	}
	return result, nil
}
