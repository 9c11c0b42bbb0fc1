package process

import (
	"bytes"
	"os"
	"slices"
	"strconv"
)

// A sighting is a live process.
type sighting struct {
	identity
	parent, session int
}

func procFile(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func sight(pid int) (s sighting, alive bool) {
	const state, parent, session, threads, started = 0, 1, 3, 17, 19 // among the fields after the name
	stat, _ := os.ReadFile(procFile(pid, "stat"))
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= started || (string(fields[state]) == "Z" && string(fields[threads]) == "1") {
		return s, false
	}
	s.pid = pid
	s.parent, _ = strconv.Atoi(string(fields[parent]))
	s.session, _ = strconv.Atoi(string(fields[session]))
	s.started, _ = strconv.ParseUint(string(fields[started]), 10, 64)
	return s, true
}

func markOf(pid int) string {
	environment, _ := os.ReadFile(procFile(pid, "environ"))
	for variable := range bytes.SplitSeq(environment, []byte{0}) {
		if mark, ok := bytes.CutPrefix(variable, []byte(MarkVariable+"=")); ok {
			return string(mark)
		}
	}
	return ""
}

// writesTo reports whether a process has one of a command's pipes as its output.
func (m *member) writesTo(pid int) bool {
	for _, descriptor := range []string{"fd/1", "fd/2"} {
		link, _ := os.Readlink(procFile(pid, descriptor)) // Before Stat, which a dead mount would hang.
		if !bytes.HasPrefix([]byte(link), []byte("pipe:")) {
			continue
		}
		info, err := os.Stat(procFile(pid, descriptor))
		if err == nil && slices.ContainsFunc(m.pipes, func(pipe os.FileInfo) bool { return os.SameFile(pipe, info) }) {
			return true
		}
	}
	return false
}

// findProcesses returns those that are known, or show that they come from a command, with their descendants.
// The id of an ended command's session may have been used again, so there the mark must agree.
func findProcesses(running, ended []*member, known map[identity]bool) map[identity]bool {
	self, _ := sight(os.Getpid())
	entries, _ := os.ReadDir("/proc")
	children := map[int][]sighting{}
	var roots []sighting
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == self.pid {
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
