package grains

import "golang.org/x/sys/unix"

func readUname() uname {
	var u unix.Utsname
	_ = unix.Uname(&u) // It fails only on a bad pointer.
	text := unix.ByteSliceToString
	return uname{text(u.Sysname[:]), text(u.Nodename[:]), text(u.Release[:]), text(u.Version[:]), text(u.Machine[:])}
}
