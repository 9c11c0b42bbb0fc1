package ssh

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/textedit"
)

// A keyFile is a file of keys, usually in a folder that its user controls.
type keyFile struct {
	file    *textfile.File
	user    *process.Account // nil for the system's file
	lines   []string         // a removed one is empty
	missing error            // why there is no file to save: its user is not there, or not yet
}

// openKeyFile reads the file that locate names. If the user is unknown, that is empty and cannot be saved.
func openKeyFile(user string, locate func(*process.Account) (string, error)) (k keyFile, err error) {
	if user != "" {
		if k.user, err = process.LookupAccount(user, ""); errors.Is(err, process.ErrUnknownUser) {
			return keyFile{file: &textfile.File{}, missing: err}, nil
		} else if err != nil {
			return k, err
		}
	}
	path, err := locate(k.user)
	if err != nil {
		return k, err
	}
	if !filepath.IsAbs(path) {
		if k.user == nil || !filepath.IsAbs(k.user.Home) {
			return k, fmt.Errorf("config %q must be absolute, unless there is a user with a home", path)
		}
		path = filepath.Join(k.user.Home, path)
	}
	if k.file, err = readAs(k.user, path); err == nil {
		k.lines = slices.Collect(strings.Lines(k.file.Text))
	}
	return k, err
}

// readAs reads a user's file. Within their home a user can move even root's links about, so a path
// that starts there may leave it only for what they own.
func readAs(user *process.Account, path string) (*textfile.File, error) {
	if user == nil || user.UID == 0 || !file.Within(filepath.Clean(user.Home), filepath.Clean(path)) {
		return textfile.Read(path)
	}
	home := file.Resolve(user.Home)
	return textfile.ReadGuarded(path, func(p files.Place) error {
		if file.Within(home, p.Path) {
			return nil
		}
		st, _ := p.Stat() // If it is missing, its folder decides.
		if !st.Exists() {
			st, _, _ = file.Look(filepath.Dir(p.Path), false) // The zero Stat is root's.
		}
		if st.UID == user.UID {
			return nil
		}
		return fmt.Errorf("%s is %w: it leads to %s, which %s does not own; if that is meant, give it as config",
			path, files.ErrRefused, p.Path, user.Name)
	})
}

func (k *keyFile) add(line string) {
	if last := len(k.lines) - 1; last >= 0 && k.lines[last] != "" && !strings.HasSuffix(k.lines[last], "\n") {
		k.lines[last] += "\n"
	}
	k.lines = append(k.lines, line+textedit.Newline(k.file.Text))
}

// Save writes the file, if it has changed. A user's new file and folder are for that user alone.
func (k *keyFile) Save(ctx context.Context) error {
	text := strings.Join(k.lines, "")
	switch {
	case text == k.file.Text:
		return nil
	case k.missing != nil:
		return k.missing
	case k.file.Exists():
		return k.file.Save(text)
	}
	path := k.file.Dest.Path
	perms, err := file.ParsePerms(nil, nil, "644")
	if k.user != nil {
		perms, err = file.ParsePerms(int(k.user.UID), int(k.user.GID), "600")
	}
	if err == nil {
		err = k.makeFolders(perms.WithMode(perms.Mode.ForFolder()))
	}
	if err != nil {
		return err
	}
	k.file.Dest = perms.Dest(path)
	if err := k.file.Save(text); err != nil {
		return err
	}
	// Under SELinux sshd reads only what has the right label. Elsewhere there is no such program.
	_, _ = hosttool.Run(ctx, "restorecon", filepath.Dir(path), path)
	return nil
}

func (k *keyFile) makeFolders(perms file.Perms) error {
	dir := filepath.Dir(k.file.Dest.Path)
	if k.user != nil && file.Within(k.user.Home, dir) {
		if info, err := os.Stat(k.user.Home); err != nil || !info.IsDir() {
			return fmt.Errorf("the home directory of %s, %s, is not there", k.user.Name, k.user.Home)
		}
		return file.MakeDirs(dir, perms)
	}
	// A folder outside the home is the user's only if it is named for them. Others' keys may go there too.
	shared := file.Perms{}.WithMode(file.ModeOf(0o755))
	if k.user == nil || filepath.Base(dir) != k.user.Name {
		return file.MakeDirs(dir, shared)
	}
	if err := file.MakeParents(dir, shared); err != nil {
		return err
	}
	return file.MakeDirs(dir, perms)
}
