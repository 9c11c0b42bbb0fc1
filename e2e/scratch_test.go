package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"unicode/utf8"
)

const rootMark = "@ROOT@"

// A scratch is the folder in which a recorded case runs.
type scratch string

// An entry is a file, a folder or a link, as recorded cases describe it.
type entry struct {
	Content, Link, Mode string
	Base64              []byte
	Dir                 bool
}

// UnmarshalJSON also takes a bare string, as a file's content.
func (e *entry) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		return json.Unmarshal(text, &e.Content)
	}
	type plain entry
	return json.Unmarshal(text, (*plain)(e))
}

func (s scratch) path(name string) string     { return filepath.Join(string(s), name) }
func (s scratch) expand(text string) string   { return strings.ReplaceAll(text, rootMark, string(s)) }
func (s scratch) collapse(text string) string { return strings.ReplaceAll(text, string(s), rootMark) }

func (s scratch) write(name string, e entry) error {
	path := s.path(name)
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	switch {
	case err != nil:
	case e.Link != "":
		err = os.Symlink(s.expand(e.Link), path)
	case e.Dir:
		err = os.MkdirAll(path, 0o777)
	case e.Base64 != nil:
		err = os.WriteFile(path, e.Base64, 0o666)
	default:
		err = os.WriteFile(path, []byte(s.expand(e.Content)), 0o666)
	}
	if err != nil || e.Mode == "" {
		return err
	}
	mode, err := strconv.ParseUint(e.Mode, 8, 32)
	if err != nil {
		return err
	}
	return syscall.Chmod(path, uint32(mode)) // Unlike os.Chmod, it takes setuid and the like as they are written.
}

// read describes everything below a folder.
func (s scratch) read(dir string) (map[string]entry, error) {
	entries := map[string]entry{}
	return entries, fs.WalkDir(os.DirFS(string(s)), dir, func(name string, _ fs.DirEntry, err error) error {
		if err == nil && name != dir {
			entries[name], err = s.describe(s.path(name))
		}
		return err
	})
}

func (s scratch) describe(path string) (entry, error) {
	if target, err := os.Readlink(path); err == nil {
		return entry{Link: s.collapse(target)}, nil
	}
	var stat syscall.Stat_t
	if err := syscall.Stat(path, &stat); err != nil {
		return entry{}, err
	}
	e := entry{Mode: fmt.Sprintf("%04o", stat.Mode&0o7777)}
	content, err := os.ReadFile(path)
	switch {
	case errors.Is(err, syscall.EISDIR):
		e.Dir, err = true, nil
	case utf8.Valid(content):
		e.Content = s.collapse(string(content))
	default:
		e.Base64 = content
	}
	return e, err
}
