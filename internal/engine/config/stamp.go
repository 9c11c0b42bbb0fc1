package config

import (
	"slices"
	"syscall"

	"github.com/brine-fleet/brine/internal/engine/hostos"
)

// A Stamp remembers the state of some files, present or missing. It is taken before they are
// read, so an edit made during the read still counts as a change. The zero Stamp never changes.
type Stamp struct{ files []fileState }

// fileState is zero but for its path if the file cannot be seen.
type fileState struct {
	path         string
	size         int64
	inode        uint64
	mtime, ctime syscall.Timespec
}

// StampOf returns a Stamp of the given files as they are now.
func StampOf(paths ...string) Stamp {
	var s Stamp
	for _, path := range paths {
		s.add(path)
	}
	return s
}

// Changed reports whether any file was edited, replaced, made or removed. It costs a stat for each.
func (s Stamp) Changed() bool {
	return slices.ContainsFunc(s.files, func(then fileState) bool { return stateOf(then.path) != then })
}

// add keeps the first state of a path that is added twice.
func (s *Stamp) add(path string) {
	if !slices.ContainsFunc(s.files, func(f fileState) bool { return f.path == path }) {
		s.files = append(s.files, stateOf(path))
	}
}

// renew accepts a change that this process made.
func (s *Stamp) renew(path string) {
	s.files = slices.DeleteFunc(s.files, func(f fileState) bool { return f.path == path })
	s.add(path)
}

func stateOf(path string) fileState {
	stat, err := hostos.StatOf(path)
	if err != nil {
		return fileState{path: path}
	}
	return fileState{path, stat.Size, stat.Ino, stat.Mtim, stat.Ctim}
}
