package files

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/brine-fleet/brine/internal/engine/hostos"
)

type handle = windows.Handle

const (
	noFolder      = windows.InvalidHandle
	onlyDirectory = 1 << 30 // a flag of Open

	// A folder that is open cannot be renamed or removed, so its path stays true for the few calls that need one.
	folderAccess = windows.FILE_TRAVERSE | windows.FILE_READ_ATTRIBUTES | windows.READ_CONTROL
	folderShare  = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE
)

// absolute also spells out short names such as PROGRA~1, so that one path inside another shows as that.
func absolute(path string) (string, error) {
	path, err := filepath.Abs(path)
	if short, invalid := windows.UTF16PtrFromString(path); invalid == nil && strings.Contains(path, "~") {
		long := make([]uint16, windows.MAX_LONG_PATH)
		if _, missing := windows.GetLongPathName(short, &long[0], uint32(len(long))); missing == nil {
			path = windows.UTF16ToString(long)
		}
	}
	return path, err
}

// split divides a path, which is relative to f, before its last name. That of a drive is ".".
// The parent is absolute: Windows, too, reads the .. of a link's target without looking at the disk.
func (f folder) split(path string) (parent, name string) {
	if filepath.VolumeName(path) == "" && os.IsPathSeparator(path[0]) {
		path = filepath.VolumeName(f.path) + path
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(f.path, path)
	}
	volume := filepath.VolumeName(path)
	if parent, name = filepath.Split(filepath.Clean(`\` + strings.TrimLeft(path[len(volume):], `\/`))); name == "" {
		name = "."
	}
	return volume + parent, name
}

// enterDirectly is settled only for the top of a drive or a share.
func (folder) enterDirectly(path string) (dir folder, settled bool, err error) {
	if path != filepath.VolumeName(path)+`\` {
		return dir, false, nil
	}
	name, err := windows.UTF16PtrFromString(path)
	if dir.path = path; err == nil {
		dir.fd, err = windows.CreateFile(name, folderAccess, hostos.ShareAll, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	}
	return dir, true, err
}

// An opening says how to open a name. The zero opening opens whatever is there, even a link.
type opening struct {
	access, options uint32
	pinned, create  bool
	security        *windows.SECURITY_DESCRIPTOR // of a new file; nil for what its folder passes down
}

func (o opening) at(dir handle, name string) (opened handle, err error) {
	if name == "." {
		name = ""
	} else if strings.Contains(name, ":") { // It would name a stream of another file.
		return 0, windows.ERROR_INVALID_NAME
	}
	object := windows.OBJECT_ATTRIBUTES{RootDirectory: dir, Attributes: windows.OBJ_CASE_INSENSITIVE, SecurityDescriptor: o.security}
	object.Length = uint32(unsafe.Sizeof(object))
	if object.ObjectName, err = windows.NewNTUnicodeString(name); err != nil {
		return 0, err
	}
	share, disposition := uint32(hostos.ShareAll), uint32(windows.FILE_OPEN)
	if o.pinned {
		share = folderShare
	}
	if o.create {
		disposition = windows.FILE_CREATE
	}
	err = windows.NtCreateFile(&opened, o.access|windows.SYNCHRONIZE, &object, &windows.IO_STATUS_BLOCK{}, nil, windows.FILE_ATTRIBUTE_NORMAL,
		share, disposition, o.options|windows.FILE_SYNCHRONOUS_IO_NONALERT|windows.FILE_OPEN_FOR_BACKUP_INTENT, 0, 0)
	return opened, errno(err)
}

// errno gives a status the error that callers know from Unix, where there is one.
func errno(err error) error {
	status, ok := errors.AsType[windows.NTStatus](err)
	switch {
	case !ok:
		return err
	case status == windows.STATUS_NOT_A_DIRECTORY:
		return syscall.ENOTDIR
	case status == windows.STATUS_FILE_IS_A_DIRECTORY:
		return syscall.EISDIR
	case status == windows.STATUS_NOT_SAME_DEVICE:
		return syscall.EXDEV
	}
	return status.Errno()
}

func (p Place) open(o opening) (handle, error) {
	o.options |= windows.FILE_OPEN_REPARSE_POINT
	return o.at(p.dir.fd, p.name)
}

// openContent refuses a link. It passes through a reparse point of another kind, which is how its content is reached.
func (p Place) openContent(o opening) (handle, error) {
	o.access |= windows.FILE_READ_ATTRIBUTES
	opened, err := p.open(o)
	if err != nil {
		return 0, err
	}
	reparses, isLink := hostos.Reparses(opened)
	if !reparses {
		return opened, nil
	}
	defer windows.Close(opened)
	if isLink {
		return 0, syscall.ELOOP
	}
	return o.at(opened, ".")
}

// With runs use on a handle of what is there, even a link, that has these rights.
func (p Place) With(access uint32, use func(windows.Handle) error) error {
	opened, err := p.open(opening{access: access})
	if err != nil {
		return err
	}
	defer windows.Close(opened)
	return use(opened)
}

func (p Place) enter() (handle, error) {
	return p.openContent(opening{access: folderAccess, options: windows.FILE_DIRECTORY_FILE, pinned: true})
}

func (p Place) isLink() (isLink bool) {
	_ = p.With(windows.FILE_READ_ATTRIBUTES, func(h handle) error { // What cannot be opened is not followed.
		_, isLink = hostos.Reparses(h)
		return nil
	})
	return isLink
}

// openDirect is nil: Windows has no call that refuses every link in a path.
func openDirect(string) *os.File { return nil }

// Close lets go of the folder.
func (p Place) Close() { _ = windows.Close(p.dir.fd) }

// Stat describes what is there.
func (p Place) Stat() (Stat, error) {
	st, err := hostos.StatThrough(func(access uint32) (handle, error) { return p.open(opening{access: access}) })
	return st, pathError("stat", p.Path, err)
}

// Open is os.OpenFile, in which O_CREATE implies O_EXCL. A new file is private if perm is.
func (p Place) Open(flags int, perm uint32) (*os.File, error) {
	o := opening{access: windows.FILE_GENERIC_READ, options: windows.FILE_NON_DIRECTORY_FILE}
	if flags&(os.O_WRONLY|os.O_RDWR) != 0 {
		o.access |= windows.FILE_GENERIC_WRITE
	}
	if flags&onlyDirectory != 0 {
		o.options, o.pinned = windows.FILE_DIRECTORY_FILE, true
	}
	if flags&os.O_CREATE != 0 {
		o.create, o.security = true, hostos.SecurityFor(fs.FileMode(perm))
		o.access |= windows.WRITE_DAC | windows.WRITE_OWNER
		if st, _ := p.Stat(); st.IsDir() {
			return nil, pathError("open", p.Path, windows.ERROR_ALREADY_EXISTS)
		}
	}
	opened, err := p.openContent(o)
	if err != nil {
		return nil, pathError("open", p.Path, err)
	}
	return os.NewFile(uintptr(opened), p.Path), nil
}

// Readlink returns the target of a link.
func (p Place) Readlink() (string, error) { return os.Readlink(p.Path) }

// Chown sets the owner. A file has no group that counts.
func (p Place) Chown(o Owner) error {
	if o.UID < 0 {
		return nil
	}
	hostos.AllowAnyOwner()
	return pathError("chown", p.Path, p.With(windows.WRITE_OWNER|windows.READ_CONTROL|windows.FILE_READ_ATTRIBUTES, func(h handle) error { return setOwner(h, o.UID) }))
}

func setOwner(file handle, uid int) error {
	if st, err := hostos.StatOfHandle(file); err != nil || uid < 0 || uid == int(st.UID) {
		return err
	}
	owner, err := hostos.SIDOf(uint32(uid))
	if err != nil {
		return err
	}
	hostos.AllowAnyOwner()
	return windows.SetSecurityInfo(file, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION, owner, nil, nil, nil)
}

// Chmod does nothing. It gets only modes that are being carried along, since one that a user asks for is refused.
func (Place) Chmod(uint32) error { return nil }

// SetTimes sets when the file was read and written. The zero time is now.
func (p Place) SetTimes(read, written time.Time) error {
	ticks := func(t time.Time) int64 {
		if t.IsZero() {
			t = time.Now()
		}
		return hostos.Ticks(t.Unix(), t.Nanosecond())
	}
	return pathError("touch", p.Path, p.With(windows.FILE_WRITE_ATTRIBUTES, hostos.BasicInfo{Read: ticks(read), Written: ticks(written)}.Apply))
}

// Mkdir makes a folder, with the access list that the one above passes down.
func (p Place) Mkdir(uint32) error {
	made, err := p.open(opening{access: windows.FILE_READ_ATTRIBUTES, options: windows.FILE_DIRECTORY_FILE, create: true})
	if err == nil {
		err = windows.Close(made)
	}
	return pathError("mkdir", p.Path, err)
}

// Mknod fails.
func (p Place) Mknod(_, _, _ uint32) error {
	return pathError("mknod", p.Path, errors.New("there are no device files or named pipes in folders on Windows"))
}

// Rename moves the file, replacing what rename(2) replaces but for an empty folder.
func (p Place) Rename(to Place) error {
	from, _ := p.Stat() // If it cannot be seen, moving it says why.
	if old, _ := to.Stat(); old.IsDir() && old.Dev == from.Dev && !old.Same(&from) {
		return pathError("rename to", to.Path, syscall.EISDIR)
	} else if old.IsLink() && from.Exists() && !old.Same(&from) && isFolder(to.Path) { // It, too, cannot be replaced in one step.
		if err := to.unlink(); err != nil {
			return pathError("rename to", to.Path, err)
		}
	}
	name, err := windows.UTF16FromString(to.name)
	request := struct { // FILE_RENAME_INFORMATION
		flags  uint32
		dir    handle
		length uint32
		name   [windows.MAX_PATH]uint16
	}{dir: to.dir.fd, length: 2 * uint32(len(name)-1)}
	if err != nil || copy(request.name[:], name) < len(name) || strings.Contains(to.name, ":") {
		return pathError("rename to", to.Path, windows.ERROR_INVALID_NAME)
	}
	return pathError("rename to", to.Path, p.dispose(to, func(h handle, modern bool) error {
		class := uint32(windows.FileRenameInformation)
		if request.flags = windows.FILE_RENAME_REPLACE_IF_EXISTS; modern {
			const fileRenameInformationEx = 65
			class = fileRenameInformationEx
			request.flags |= windows.FILE_RENAME_POSIX_SEMANTICS | windows.FILE_RENAME_IGNORE_READONLY_ATTRIBUTE
		}
		return windows.NtSetInformationFile(h, &windows.IO_STATUS_BLOCK{}, (*byte)(unsafe.Pointer(&request)), uint32(unsafe.Sizeof(request)), class)
	}))
}

// isFolder is true also of a link that was made for a folder, wherever it now leads.
func isFolder(path string) bool {
	attributes, err := windows.GetFileAttributes(windows.StringToUTF16Ptr(path))
	return err == nil && attributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0
}

// dispose renames or removes p, which is the end of victim. The modern form of act does as Unix does with a
// file that is open or read-only, but needs NTFS and Windows 10 1809.
func (p Place) dispose(victim Place, act func(h handle, modern bool) error) error {
	return hostos.Patiently(func() error {
		return p.With(windows.DELETE, func(h handle) error {
			switch err := act(h, true); err { //nolint:errorlint // It is a bare status.
			case windows.STATUS_INVALID_INFO_CLASS, windows.STATUS_INVALID_PARAMETER, windows.STATUS_NOT_SUPPORTED, windows.STATUS_NOT_IMPLEMENTED:
				victim.makeWritable()
				return errno(act(h, false))
			default:
				return errno(err)
			}
		})
	})
}

func (p Place) makeWritable() {
	_ = p.With(windows.FILE_READ_ATTRIBUTES|windows.FILE_WRITE_ATTRIBUTES, func(h handle) error { // If this fails, so does what follows.
		info, err := hostos.BasicInfoOf(h)
		if err != nil || info.Attributes&windows.FILE_ATTRIBUTE_READONLY == 0 {
			return err
		}
		return hostos.BasicInfo{Attributes: info.Attributes&^windows.FILE_ATTRIBUTE_READONLY | windows.FILE_ATTRIBUTE_NORMAL}.Apply(h)
	})
}

func (p Place) delete() error {
	return p.dispose(p, func(h handle, modern bool) error {
		flags, size, class := uint32(windows.FILE_DISPOSITION_DELETE), uint32(1), uint32(windows.FileDispositionInformation)
		if modern {
			flags |= windows.FILE_DISPOSITION_POSIX_SEMANTICS | windows.FILE_DISPOSITION_IGNORE_READONLY_ATTRIBUTE
			size, class = 4, windows.FileDispositionInformationEx
		}
		return windows.NtSetInformationFile(h, &windows.IO_STATUS_BLOCK{}, (*byte)(unsafe.Pointer(&flags)), size, class)
	})
}

// Rmdir removes an empty folder.
func (p Place) Rmdir() error {
	if st, err := p.Stat(); err == nil && !st.IsDir() {
		return pathError("remove", p.Path, syscall.ENOTDIR)
	}
	return pathError("remove", p.Path, p.delete())
}

// unlink fails with EISDIR for a folder.
func (p Place) unlink() error {
	if st, _ := p.Stat(); st.IsDir() {
		return syscall.EISDIR
	}
	return p.delete()
}

func (p Place) symlink(target string) error { return errors.Unwrap(os.Symlink(target, p.Path)) }

func (p Place) link(file Place) error { return errors.Unwrap(os.Link(file.Path, p.Path)) }
