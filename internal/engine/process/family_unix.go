//go:build unix

package process

import (
	"bytes"
	"os"
	"slices"
	"syscall"
)

const freeze, thaw = syscall.SIGSTOP, syscall.SIGCONT

func signalAll(all map[identity]bool, signal syscall.Signal) {
	for p := range all {
		_ = syscall.Kill(p.pid, signal) // It has just ended, or has become another user's.
	}
}

// A sighting is a live process.
type sighting struct {
	identity
	parent, session int
}

func markOf(pid int) string {
	for variable := range bytes.SplitSeq(environmentOf(pid), []byte{0}) {
		if mark, ok := bytes.CutPrefix(variable, []byte(MarkVariable+"=")); ok {
			return string(mark)
		}
	}
	return ""
}

// findProcesses returns those that are known, or show that they come from a command, with their descendants.
// The id of an ended command's session may have been used again, so there the mark must agree.
func findProcesses(running, ended []*member, known map[identity]bool) map[identity]bool {
	self, _ := sight(os.Getpid())
	children := map[int][]sighting{}
	var roots []sighting
	for _, pid := range allPIDs() {
		if pid == self.pid {
			continue
		}
		s, alive := sight(pid)
		if !alive || s.started < self.started {
			continue
		}
		children[s.parent] = append(children[s.parent], s)
		mark := markOf(pid)
		marked := func(m *member) bool { return mark != "" && mark == m.mark }
		if known[s.identity] ||
			slices.ContainsFunc(running, func(m *member) bool { return s.session == m.pid || marked(m) || m.writesTo(pid) }) ||
			slices.ContainsFunc(ended, func(m *member) bool { return s.session == m.pid && marked(m) }) {
			roots = append(roots, s)
		}
	}
	found := map[identity]bool{}
	for ; len(roots) > 0; roots = roots[1:] {
		if s := roots[0]; !found[s.identity] {
			found[s.identity], roots = true, append(roots, children[s.pid]...)
		}
	}
	return found
}
