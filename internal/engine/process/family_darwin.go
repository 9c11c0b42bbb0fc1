package process

import "golang.org/x/sys/unix"

func allPIDs() (pids []int) {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // Without it, each command's own group is still killed.
	for _, p := range all {
		pids = append(pids, int(p.Proc.P_pid))
	}
	return pids
}

func sight(pid int) (s sighting, alive bool) {
	const zombie = 5
	p, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || p.Proc.P_stat == zombie {
		return s, false
	}
	s.pid, s.parent, s.started = pid, int(p.Eproc.Ppid), uint64(p.Proc.P_starttime.Nano())
	s.session, err = unix.Getsid(pid)
	return s, err == nil
}

// environmentOf has the arguments too. The system withholds the variables of its own programs.
func environmentOf(pid int) []byte {
	raw, _ := unix.SysctlRaw("kern.procargs2", pid)
	return raw
}

// writesTo is false: only libproc could tell.
func (*member) writesTo(int) bool { return false }
