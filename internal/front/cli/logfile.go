package cli

import (
	"os"
	"sync"
)

// A logFile goes on in a new file when its own has been moved away, as Salt's rule for logrotate expects.
type logFile struct {
	path string

	mu   sync.Mutex
	file *os.File
	info os.FileInfo
}

func newLogFile(path string) (*logFile, error) {
	l := &logFile{path: path}
	return l, l.open()
}

func (l *logFile) open() error {
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	if l.file != nil {
		_ = l.file.Close()
	}
	l.file = file
	l.info, err = file.Stat()
	return err
}

func (l *logFile) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if there, _ := os.Stat(l.path); !os.SameFile(there, l.info) {
		_ = l.open() // A daemon that has given up root may have to keep the old one.
	}
	return l.file.Write(line)
}
