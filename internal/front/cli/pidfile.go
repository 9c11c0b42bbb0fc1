package cli

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/brine-fleet/brine/internal/engine/hostos"
)

// A pidFile holds a daemon's process id while it runs.
type pidFile struct {
	path    string
	held    *os.File // not nil if it was opened before the daemon gave up root
	written bool
}

// openAsRoot keeps the file open, since the daemon's user may not write in a folder such as /run.
// If it fails, write tries as that user and says why it cannot.
func (p *pidFile) openAsRoot() {
	if os.MkdirAll(filepath.Dir(p.path), 0o755) == nil {
		p.held, _ = os.OpenFile(p.path, os.O_WRONLY|os.O_CREATE|noFollow|syscall.O_NONBLOCK, 0o644)
	}
}

func (p *pidFile) write() (err error) {
	line, dir := []byte(strconv.Itoa(os.Getpid())+"\n"), filepath.Dir(p.path)
	if p.held != nil {
		_, err = p.held.Write(line)
		err = errors.Join(err, p.held.Truncate(int64(len(line))))
	} else if err = os.MkdirAll(dir, 0o755); err == nil {
		err = hostos.WriteFile(p.path, line, 0o644, dir)
	}
	p.written = err == nil
	return err
}

// remove empties a file that it may not delete, so that no one signals a pid that has been reused.
func (p *pidFile) remove() {
	if text, err := os.ReadFile(p.path); err == nil && string(text) != strconv.Itoa(os.Getpid())+"\n" {
		return // The next daemon has already started.
	}
	if p.written && os.Remove(p.path) != nil && p.held != nil {
		_ = p.held.Truncate(0) // There is nothing else to try.
	}
}
