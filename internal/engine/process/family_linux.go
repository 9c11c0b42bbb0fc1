package process

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
)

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

func environmentOf(pid int) []byte {
	environment, _ := os.ReadFile(procFile(pid, "environ"))
	return environment
}

// writesTo reports whether a process has one of a command's pipes as its output.
func (m *member) writesTo(pid int) bool {
	for _, descriptor := range []string{"fd/1", "fd/2"} {
		link, _ := os.Readlink(procFile(pid, descriptor)) // Before Stat, which a dead mount would hang.
		if !strings.HasPrefix(link, "pipe:") {
			continue
		}
		info, err := os.Stat(procFile(pid, descriptor))
		if err == nil && slices.ContainsFunc(m.pipes, func(pipe os.FileInfo) bool { return os.SameFile(pipe, info) }) {
			return true
		}
	}
	return false
}

func allPIDs() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}
