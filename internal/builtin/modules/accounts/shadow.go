package accounts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Redacted stands for a password or its hash.
const Redacted = "XXX-REDACTED-XXX"

// An Age is one of the counts of days in /etc/shadow.
type Age int

// The ages, in the order of the file.
const (
	LastChange Age = iota
	MinDays
	MaxDays
	WarnDays
	InactiveDays
	Expiry
)

// Key returns the name that shadow.info gives a.
func (a Age) Key() string { return [...]string{"lstchg", "min", "max", "warn", "inact", "expire"}[a] }

func (a Age) option() string {
	return [...]string{"--lastday", "--mindays", "--maxdays", "--warndays", "--inactive", "--expiredate"}[a]
}

// A Shadow is one line of /etc/shadow. The zero Shadow stands for a user that has none.
type Shadow struct {
	Name, Hash string
	Days       [Expiry + 1]int // -1 where the field is empty
}

// Locked reports whether the password has been made unusable.
func (s Shadow) Locked() bool { return strings.HasPrefix(s.Hash, "!") }

func (s Shadow) info() *data.Map {
	info := data.MapOf("name", s.Name, "passwd", s.Hash)
	for age, days := range s.Days {
		if s.Name == "" {
			info.Set(Age(age).Key(), "")
		} else {
			info.Set(Age(age).Key(), days)
		}
	}
	return info
}

func parseShadow(line string) Shadow {
	var fields [8]string
	copy(fields[:], strings.Split(strings.TrimSpace(line), ":"))
	s := Shadow{Name: fields[0], Hash: fields[1]}
	for age, field := range fields[2:] {
		var err error
		if s.Days[age], err = strconv.Atoi(field); err != nil {
			s.Days[age] = -1
		}
	}
	return s
}

func (s System) shadowText() (string, error) {
	return textfile.Text(filepath.Join(s.Root, "/etc/shadow"))
}

// Shadow returns a user's line.
func (s System) Shadow(name string) (Shadow, error) {
	text, err := s.shadowText()
	for line := range strings.Lines(text) {
		if owner, _, _ := strings.Cut(line, ":"); owner == name {
			return parseShadow(line), nil
		}
	}
	return Shadow{}, err
}

func (s System) shadowNames() ([]string, error) {
	text, err := s.shadowText()
	var names []string
	for line := range strings.Lines(text) {
		if name, _, found := strings.Cut(line, ":"); found && !strings.HasPrefix(name, "#") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, err
}

// SetHash sets a user's password to one that is already hashed. The hash travels on standard input,
// since anyone may read a program's arguments.
func (s System) SetHash(ctx context.Context, name, hash string) error {
	if hash == "" {
		return s.change(ctx, "passwd", name, "--delete")
	}
	if err := cmp.Or(CheckNames(name), CheckField("a password's hash", hash)); err != nil {
		return err
	}
	_, err := s.start(ctx, hosttool.Command{Name: "chpasswd", Args: []string{"--encrypted"}, Stdin: []byte(name + ":" + hash + "\n")})
	if err != nil && len(hash) > len("!*") && strings.Contains(err.Error(), hash) {
		return errors.New(strings.ReplaceAll(err.Error(), hash, Redacted))
	}
	return err
}

// SetLocked locks or unlocks a user's password. passwd refuses to unlock one that would then be empty.
func (s System) SetLocked(ctx context.Context, name string, locked bool) error {
	if now, err := s.Shadow(name); err != nil || (now.Name != "" && now.Locked() == locked) {
		return err
	}
	if locked {
		return s.change(ctx, "passwd", name, "--lock")
	}
	return s.change(ctx, "passwd", name, "--unlock")
}

// SetDays sets some of a user's ages.
func (s System) SetDays(ctx context.Context, name string, days map[Age]int) error {
	var o options
	for age, count := range days {
		o = append(o, age.option()+"="+strconv.Itoa(count))
	}
	return s.change(ctx, "chage", name, o...)
}

// ParseDays takes a count of days or a date, which it counts from 1970. -1 stands for none.
func ParseDays(text string) (int, error) {
	if date, err := time.Parse("2006-1-2", text); err == nil {
		return int(date.Unix() / (24 * 60 * 60)), nil
	}
	days, err := strconv.Atoi(text)
	if err != nil || days < -1 {
		return 0, fmt.Errorf("got %q, want a number of days, a date such as 2030-12-31, or -1 for none", text)
	}
	return days, nil
}
