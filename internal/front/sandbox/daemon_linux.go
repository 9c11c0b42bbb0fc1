package sandbox

import "syscall"

// apart keeps a terminal's Ctrl-C from a daemon, and ends it if its owner dies without doing so.
func apart() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
