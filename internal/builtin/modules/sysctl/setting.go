package sysctl

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
)

// DefaultConfig returns the file that holds settings, unless another is named.
func DefaultConfig(env fn.Env) string {
	if env.Grains().Value("init") == "systemd" {
		return "/etc/sysctl.d/99-salt.conf"
	}
	return "/etc/sysctl.conf"
}

// A Setting is a parameter and the value that it should have.
type Setting struct{ name, value, path string }

// NewSetting refuses a name that leads out of /proc/sys, and whatever would not stay on one line of a file.
func NewSetting(name, value string) (Setting, error) {
	s := Setting{name: name, value: strings.TrimSpace(value)}
	below := relativePath(name)
	if !fs.ValidPath(below) || below == "." || strings.ContainsAny(name, "= \t\r\n\x00") || strings.ContainsAny(name[:1], "#;-") {
		return Setting{}, fmt.Errorf("name %q: want a parameter such as vm.swappiness", name)
	}
	if strings.ContainsAny(s.value, "\r\n\x00") {
		return Setting{}, fmt.Errorf("the value of %s must be one line", name)
	}
	s.path = "/proc/sys/" + below
	return s, nil
}

// relativePath follows sysctl.d(5): if the first separator is a dot, dots and slashes change places.
func relativePath(name string) string {
	if i := strings.IndexAny(name, "./"); i < 0 || name[i] == '/' {
		return name
	}
	return strings.NewReplacer(".", "/", "/", ".").Replace(name)
}

func (s Setting) is(value string) bool {
	return slices.Equal(strings.Fields(value), strings.Fields(s.value))
}

// Active reports whether the kernel has the value. One that cannot be read does not count.
func (s Setting) Active() bool {
	value, err := os.ReadFile(s.path)
	return err == nil && s.is(string(value))
}

// SavedIn reports whether a file has the value.
func (s Setting) SavedIn(config string) (bool, error) {
	text, err := textfile.Text(config)
	return err == nil && s.edit(text) == text, err
}

// edit corrects every line that sets the parameter, since the last one wins.
func (s Setting) edit(text string) string {
	if text == "" {
		text = "#\n# Kernel sysctl configuration\n#\n"
	}
	wanted, present := s.name+" = "+s.value, false
	text = textfile.MapLines(text, func(line string) string {
		if name, value, found := parseLine(line); found && relativePath(name) == relativePath(s.name) {
			if present = true; !s.is(value) {
				return wanted + "\n"
			}
		}
		return line
	})
	if present {
		return text
	}
	return textfile.AddLine(text, wanted)
}

func (s Setting) assign() error {
	f, err := os.OpenFile(s.path, os.O_WRONLY|os.O_TRUNC, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("sysctl %s does not exist", s.name)
	} else if err != nil {
		return err
	}
	_, err = f.WriteString(s.value + "\n")
	return errors.Join(err, f.Close())
}

// Persist tells the kernel first, so that a value that it refuses is not there at the next boot.
func (s Setting) Persist(ctx context.Context, config string) error {
	if !s.Active() {
		if err := s.assign(); err != nil {
			return err
		}
	}
	return textfile.Edit(ctx, config, s.edit)
}
