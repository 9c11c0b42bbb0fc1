package journal

import (
	"os"

	"golang.org/x/sys/unix"
)

// reserveSpace sets disk aside past a file's end, where the file system can.
func reserveSpace(file *os.File, end, size int64) {
	_ = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, end, size)
}

// syncData makes a file's content and size durable, but not its times.
func syncData(file *os.File) error {
	return os.NewSyscallError("fdatasync", unix.Fdatasync(int(file.Fd())))
}
