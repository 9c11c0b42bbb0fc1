package archive

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/engine/account"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// An Extraction says how to unpack an archive.
type Extraction struct {
	Dest     string // a folder that exists
	Strip    int
	Exclude  []string // whole names
	NoOwners bool
	NoModes  bool
}

// Extract unpacks the archive, and returns the names of its members as it spells them.
// Nothing lands outside Dest, whatever links the archive or Dest holds. Each file appears whole.
func (a Archive) Extract(ctx context.Context, e Extraction) (names []string, err error) {
	u := unpacker{Extraction: e, owners: map[[2]string]files.Owner{}}
	if _, u.Dest, err = file.Look(e.Dest, true); err != nil {
		return nil, err
	}
	if u.NoOwners = e.NoOwners || os.Geteuid() != 0; !u.NoOwners {
		if u.accounts, err = account.Load(""); err != nil {
			return nil, err
		}
	}
	err = a.each(ctx, func(m member) error {
		name := stripped(m.Name, e.Strip)
		if name == "" || slices.Contains(e.Exclude, m.Name) {
			return nil
		}
		names = append(names, m.Name)
		return u.at(name, func(p files.Place) error { return u.unpack(m, p) })
	})
	for _, dir := range slices.Backward(u.dirs) { // Last, since a folder may be read-only, and filling it sets its time.
		err = errors.Join(err, file.AtExactly(dir.path, func(p files.Place) error { return u.finish(dir.member, p) }))
	}
	return names, err
}

type unpacker struct {
	Extraction
	accounts account.Database
	owners   map[[2]string]files.Owner // by the names in the archive, since a miss may start getent
	dirs     []unfinished
}

type unfinished struct {
	member
	path string
}

// at runs use on the place of a name, and makes the folders above that.
func (u *unpacker) at(name string, use func(files.Place) error) error {
	inside, err := Inside(name)
	if err != nil {
		return err
	}
	full := filepath.Join(u.Dest, inside)
	p, err := files.Locate(full, false)
	if errors.Is(err, fs.ErrNotExist) && inside != "." {
		if err = u.at(path.Dir(inside), func(above files.Place) error { return above.Mkdir(0o777) }); err == nil {
			p, err = files.Locate(full, false)
		}
	}
	if err != nil {
		return err
	}
	defer p.Close()
	if !file.Within(u.Dest, p.Path) {
		return errOutside
	}
	return use(p)
}

func (u *unpacker) unpack(m member, p files.Place) (err error) {
	old, _ := p.Stat() // If it cannot be seen, making it says why.
	if m.Typeflag != tar.TypeDir && old.IsDir() {
		return errors.New("a directory is in its way")
	}
	switch m.Typeflag {
	case tar.TypeDir:
		if old.IsLink() && file.IsDir(p.Path) {
			return nil // It stands for the folder, and each member below it is checked for where it leads.
		} else if !old.IsDir() {
			err = errors.Join(p.Remove(), p.Mkdir(u.mode(m, 0o777)&0o777|0o700))
		}
		if err == nil {
			u.dirs = append(u.dirs, unfinished{m, p.Path})
		}
		return err
	case tar.TypeLink:
		return u.at(stripped(m.Linkname, u.Strip), p.Link)
	case tar.TypeSymlink:
		err = p.Symlink(m.Linkname)
	case tar.TypeChar, tar.TypeBlock, tar.TypeFifo:
		format := map[byte]uint32{tar.TypeChar: syscall.S_IFCHR, tar.TypeBlock: syscall.S_IFBLK, tar.TypeFifo: syscall.S_IFIFO}[m.Typeflag]
		if err = p.Remove(); err == nil {
			err = p.Mknod(format|0o600, uint32(m.Devmajor), uint32(m.Devminor))
		}
	default:
		return u.write(m, p)
	}
	if err != nil {
		return err
	}
	return u.finish(m, p)
}

func (u *unpacker) keepsMode(m member) bool { return m.hasMode && !u.NoModes }

func (u *unpacker) mode(m member, otherwise uint32) uint32 {
	if u.keepsMode(m) {
		return uint32(m.Mode) & 0o7777
	}
	return otherwise
}

// owner goes by names where this host has them, as tar does.
func (u *unpacker) owner(m member) files.Owner {
	if u.NoOwners {
		return files.Owner{UID: -1, GID: -1}
	}
	key := [2]string{m.Uname, m.Gname}
	named, known := u.owners[key]
	if !known {
		named = files.Owner{UID: -1, GID: -1}
		if user, found := u.accounts.User(m.Uname); found {
			named.UID = int(user.UID)
		}
		if group, found := u.accounts.Group(m.Gname); found {
			named.GID = int(group.GID)
		}
		u.owners[key] = named
	}
	if named.UID < 0 {
		named.UID = m.Uid
	}
	if named.GID < 0 {
		named.GID = m.Gid
	}
	return named
}

func (u *unpacker) write(m member, p files.Place) error {
	content, err := m.open()
	if err != nil {
		return err
	}
	dest := files.Dest{Mode: file.ModeOf(u.mode(m, 0o666)).FileMode(), ForceMode: u.keepsMode(m), Owner: new(u.owner(m)), Bulk: true}
	f, err := dest.WriteAt(p, content)
	if err != nil {
		return err
	}
	return errors.Join(f.Close(), p.SetTimes(m.ModTime, m.ModTime))
}

func (u *unpacker) finish(m member, p files.Place) error {
	err := p.Chown(u.owner(m))
	if err == nil && u.keepsMode(m) {
		err = p.Chmod(u.mode(m, 0))
	}
	return errors.Join(err, p.SetTimes(m.ModTime, m.ModTime))
}

// Trim applies trim_output, which is a count or True for 100. It also returns the count.
func Trim(lines []string, trim data.Value) (_ []string, limit data.Value, trimmed bool) {
	if trim == true {
		trim = 100
	}
	count, err := strconv.Atoi(data.Str(trim))
	if err != nil || count <= 0 {
		return lines, false, false
	}
	return lines[:min(count, len(lines))], count, count < len(lines)
}

// TrimNoting is Trim with a last line that says so.
func TrimNoting(lines []string, trim data.Value) []string {
	lines, limit, trimmed := Trim(lines, trim)
	if trimmed {
		return append(lines, fmt.Sprintf("List trimmed after %d files.", limit))
	}
	return lines
}
