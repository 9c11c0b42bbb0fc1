package hostos

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// ShareAll lets others read, write, rename and remove a file while it is open, as on Unix.
const ShareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE

// StatOf describes what path leads to. Its error, like those of LstatOf and Fstat, does not name the file.
func StatOf(path string) (Stat, error) { return statPath(path, 0) }

// LstatOf is StatOf that describes a link itself.
func LstatOf(path string) (Stat, error) { return statPath(path, windows.FILE_FLAG_OPEN_REPARSE_POINT) }

func statPath(path string, flags uint32) (Stat, error) {
	return StatThrough(func(access uint32) (windows.Handle, error) { return openExisting(path, access, flags) })
}

func openExisting(path string, access, flags uint32) (windows.Handle, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return 0, err
	}
	return windows.CreateFile(name, access, ShareAll, nil, windows.OPEN_EXISTING, flags|windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
}

// StatThrough describes the file that open gives. If its security may not be read, it belongs to nobody.
func StatThrough(open func(access uint32) (windows.Handle, error)) (Stat, error) {
	handle, err := open(windows.FILE_READ_ATTRIBUTES | windows.READ_CONTROL)
	if errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		handle, err = open(windows.FILE_READ_ATTRIBUTES)
	}
	if err != nil {
		return Stat{}, err
	}
	defer windows.Close(handle)
	return StatOfHandle(handle)
}

// Fstat describes an open file.
func Fstat(f *os.File) (Stat, error) { return StatOfHandle(windows.Handle(f.Fd())) }

// BasicInfo is FILE_BASIC_INFO. In setting it, a zero leaves that field alone.
type BasicInfo struct {
	Created, Read, Written, Changed int64
	Attributes                      uint32
}

// BasicInfoOf returns the times and attributes of an open file.
func BasicInfoOf(handle windows.Handle) (info BasicInfo, err error) {
	err = windows.GetFileInformationByHandleEx(handle, windows.FileBasicInfo, (*byte)(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)))
	return info, err
}

// Apply sets the times and attributes of an open file.
func (info BasicInfo) Apply(handle windows.Handle) error {
	return windows.SetFileInformationByHandle(handle, windows.FileBasicInfo, (*byte)(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)))
}

// Reparses reports whether an open file is a reparse point, and whether that is a link rather than, say, a deduplicated file.
func Reparses(handle windows.Handle) (reparses, isLink bool) {
	const nameSurrogate = 0x20000000
	var info struct{ attributes, tag uint32 }
	// It fails on a file system that has no reparse points.
	_ = windows.GetFileInformationByHandleEx(handle, windows.FileAttributeTagInfo, (*byte)(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)))
	reparses = info.attributes&windows.FILE_ATTRIBUTE_REPARSE_POINT != 0
	return reparses, reparses && info.tag&nameSurrogate != 0
}

// StatOfHandle is Fstat for a bare handle.
func StatOfHandle(handle windows.Handle) (Stat, error) {
	if kind, _ := windows.GetFileType(handle); kind == windows.FILE_TYPE_CHAR || kind == windows.FILE_TYPE_PIPE {
		return Stat{Mode: syscall.S_IFCHR | 0o666, UID: nobody, GID: nobody}, nil
	}
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(handle, &info); err != nil {
		return Stat{}, err
	}
	times, err := BasicInfoOf(handle)
	if err != nil {
		return Stat{}, err
	}
	st := Stat{
		Dev: uint64(info.VolumeSerialNumber), Ino: uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow), Nlink: uint64(info.NumberOfLinks),
		Size: int64(info.FileSizeHigh)<<32 | int64(info.FileSizeLow),
		Atim: timespec(times.Read), Mtim: timespec(times.Written), Ctim: timespec(times.Changed),
	}
	st.UID, st.Mode = securityOf(handle)
	st.GID = st.UID // As in Salt.
	switch _, isLink := Reparses(handle); {
	case isLink:
		st.Mode |= syscall.S_IFLNK
	case info.FileAttributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0:
		st.Mode |= syscall.S_IFDIR | st.Mode&0o444>>2
	default:
		st.Mode |= syscall.S_IFREG
	}
	return st, nil
}

func securityOf(handle windows.Handle) (owner, mode uint32) {
	security, err := windows.GetSecurityInfo(handle, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION|windows.DACL_SECURITY_INFORMATION)
	if err != nil {
		return nobody, 0o600
	}
	owner = nobody
	if sid, _, _ := security.Owner(); sid != nil {
		owner = IDOf(sid)
	}
	list, _, _ := security.DACL() // Without one, anyone may do anything.
	return owner, modeOf(list, owner)
}

// unixEpoch is 1970, in Windows's ticks of 100 ns since 1601.
const unixEpoch = 116444736000000000

func timespec(ticks int64) syscall.Timespec {
	return syscall.Timespec{Sec: ticks/1e7 - unixEpoch/1e7, Nsec: ticks % 1e7 * 100}
}

// Ticks returns a time as BasicInfo holds it.
func Ticks(seconds int64, nanoseconds int) int64 {
	return seconds*1e7 + int64(nanoseconds)/100 + unixEpoch
}

// May reports whether this process may use a path in all the ways of a sum of 4 (read), 2 (write) and 1 (run).
func May(path string, ways uint32) bool {
	access := uint32(windows.FILE_READ_ATTRIBUTES)
	if ways&4 != 0 {
		access |= windows.FILE_READ_DATA
	}
	if ways&2 != 0 {
		access |= windows.FILE_WRITE_DATA
	}
	handle, err := openExisting(path, access, 0)
	if err != nil {
		return errors.Is(err, windows.ERROR_SHARING_VIOLATION) // It may, once the other has closed it.
	}
	defer windows.Close(handle)
	if st, _ := StatOfHandle(handle); ways&1 != 0 && !st.IsDir() {
		_, err = exec.LookPath(path)
	}
	return err == nil
}
