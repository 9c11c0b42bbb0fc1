package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// MakeParents makes the missing folders above path. Each that it makes gets perms.
func MakeParents(path string, perms Perms) error {
	return MakeDirs(filepath.Dir(filepath.Clean(path)), perms)
}

// MakeDirs makes a folder and those above it, if they are missing. Each that it makes gets perms.
func MakeDirs(path string, perms Perms) error {
	if IsDir(path) {
		return nil
	}
	if parent := filepath.Dir(filepath.Clean(path)); parent != path {
		if err := MakeDirs(parent, perms); err != nil {
			return err
		}
	}
	return At(path, false, func(p files.Place) error {
		initial := uint32(0o777)
		if perms.Mode.Set {
			initial = 0o700
		}
		if err := p.Mkdir(initial); errors.Is(err, fs.ErrExist) && IsDir(path) {
			return nil // Another job has made it.
		} else if err != nil {
			return err
		}
		return perms.Apply(p)
	})
}

type folderArgs struct {
	Path string `arg:"path,required" alias:"dir_path" doc:"a path on the minion"`
	ownerArgs
	Mode data.Value `arg:"mode" doc:"the mode of each folder that is made"`
}

func (a folderArgs) make(dir string) error {
	perms, err := ParsePerms(a.User, a.Group, a.Mode)
	if err != nil {
		return err
	}
	return MakeDirs(dir, perms)
}

func mkdir(_ context.Context, _ fn.Env, a folderArgs) (data.Value, error) {
	return true, a.make(ExpandHome(a.Path))
}

func makedirs(_ context.Context, _ fn.Env, a folderArgs) (data.Value, error) {
	dir := filepath.Dir(ExpandHome(a.Path))
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return fmt.Sprintf("Directory '%s' already exists", dir), nil
	} else if err == nil {
		return fmt.Sprintf("The path '%s' already exists and is not a directory", dir), nil
	}
	return nil, a.make(dir)
}

type makedirsPermsArgs struct {
	Name string `arg:"name,required" doc:"the folder"`
	ownerArgs
	Mode data.Value `arg:"mode" default:"'0755'" doc:"the mode of each folder that is made"`
}

func makedirsPerms(_ context.Context, _ fn.Env, a makedirsPermsArgs) (data.Value, error) {
	if hostos.Windows && a.Mode == "0755" { // The default.
		a.Mode = nil
	}
	return nil, folderArgs{ownerArgs: a.ownerArgs, Mode: a.Mode}.make(ExpandHome(a.Name))
}
