package mount

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
)

// An Entry is one line of an fstab, without its escapes.
type Entry struct {
	Device, Point, Type string
	Options             []string
	Dump, Pass          string
}

// Unescape reads \040 and its kind, and the "\ " that SLS files also use for a space.
func Unescape(field string) string {
	if !strings.Contains(field, `\`) {
		return field
	}
	return strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\015`, "\r", `\043`, "#", `\134`, `\`, `\ `, " ").Replace(field)
}

func escape(field string) string {
	return strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, "\r", `\015`).Replace(field)
}

// NewEntry takes fields as people write them: options as a list or with commas, a point with a final slash.
func NewEntry(device, point, fsType string, options []string, dump, pass int) Entry {
	e := Entry{Unescape(device), trimSlash(Unescape(point)), fsType, nil, strconv.Itoa(dump), strconv.Itoa(pass)}
	e.Options = strings.Split(cmp.Or(Unescape(strings.Join(options, ",")), "defaults"), ",")
	return e
}

func trimSlash(path string) string {
	return cmp.Or(strings.TrimRight(path, "/"), path[:min(1, len(path))])
}

// Check refuses an entry that would not be read back as one.
func (e Entry) Check() error {
	if e.Device == "" || e.Point == "" || e.Type == "" || e.Device[0] == '#' {
		return errors.New("a device, a mount point and a type of file system must all be given")
	}
	return hosttool.CheckOperand("device", e.Device)
}

func parseEntry(line string) (Entry, bool) {
	line, _, _ = strings.Cut(strings.ReplaceAll(line, "\t", " "), " #")
	given := strings.Fields(line)
	if len(given) < 3 || given[0][0] == '#' {
		return Entry{}, false
	}
	f := []string{3: "defaults", "0", "0"}
	copy(f, given)
	return Entry{Unescape(f[0]), trimSlash(Unescape(f[1])), f[2], strings.Split(Unescape(f[3]), ","), f[4], f[5]}, true
}

func (e Entry) line() string {
	return fmt.Sprintf("%s\t\t%s\t%s\t%s\t%s %s",
		escape(e.Device), escape(e.Point), escape(e.Type), escape(strings.Join(e.Options, ",")), e.Dump, e.Pass)
}

var fieldNames = []string{"device", "name", "fstype", "opts", "dump", "pass_num"}

// agrees compares the named fields. The order of options does not count.
func (e Entry) agrees(other Entry, names ...string) bool {
	fields := func(e Entry) []string {
		return []string{e.Device, e.Point, e.Type, strings.Join(slices.Sorted(slices.Values(e.Options)), ","), e.Dump, e.Pass}
	}
	mine, theirs := fields(e), fields(other)
	return !slices.ContainsFunc(names, func(name string) bool {
		i := slices.Index(fieldNames, name)
		return mine[i] != theirs[i]
	})
}

// An Fstab is the path of such a file.
type Fstab string

// Entries returns none if the file is missing.
func (f Fstab) Entries() (entries []Entry, err error) {
	text, err := textfile.Text(string(f))
	for line := range strings.Lines(text) {
		if e, ok := parseEntry(line); ok {
			entries = append(entries, e)
		}
	}
	return entries, err
}

// An Outcome is Salt's word for what an entry does to an fstab.
type Outcome string

// The outcomes.
const (
	Present Outcome = "present"
	New     Outcome = "new"
	Change  Outcome = "change"
)

// An Update puts an entry in an fstab.
type Update struct {
	Fstab   Fstab
	Entry   Entry
	MatchOn []string // the fields by which a line is the entry's own; nil or "auto" goes by the type
	Keep    bool     // leave such a line as it is
}

// sharedDevices are the types whose device does not tell one mount from another.
var sharedDevices = []string{
	"none", "tmpfs", "ramfs", "sysfs", "proc", "fusectl", "debugfs", "securityfs", "devtmpfs", "devpts", "hugetlbfs",
	"cgroup", "cgroup2", "overlay", "nfs", "nfs4", "glusterfs", "btrfs",
}

func (u Update) keys() []string {
	switch {
	case len(u.MatchOn) > 0 && u.MatchOn[0] != "auto":
		return u.MatchOn
	case slices.Contains(sharedDevices, u.Entry.Type) || u.Entry.Device == "none":
		return []string{"name"}
	}
	return []string{"device"}
}

// Look returns what Save would do, and the entry that is there now, if any.
func (u Update) Look() (outcome Outcome, old Entry, err error) {
	for _, key := range u.keys() {
		if !slices.Contains(fieldNames, key) {
			return "", old, fmt.Errorf("match_on %q: want auto, or some of %s", key, strings.Join(fieldNames, ", "))
		}
	}
	f, err := textfile.Read(string(u.Fstab))
	if err = cmp.Or(err, u.Entry.Check()); err != nil {
		return "", old, err
	} else if !f.Exists() {
		return "", old, fmt.Errorf("there is no fstab at %s", u.Fstab)
	}
	_, outcome, old = u.edit(f.Text)
	return outcome, old, nil
}

// Save must follow a Look that succeeded.
func (u Update) Save(ctx context.Context) error {
	return textfile.Edit(ctx, string(u.Fstab), func(text string) string {
		text, _, _ = u.edit(text)
		return text
	})
}

// edit changes at most one line, so that a device with two entries keeps both.
func (u Update) edit(text string) (_ string, outcome Outcome, old Entry) {
	lines, first := slices.Collect(strings.Lines(text)), -1
	for i, line := range lines {
		switch e, ok := parseEntry(line); {
		case !ok || !e.agrees(u.Entry, u.keys()...):
		case u.Keep || e.agrees(u.Entry, fieldNames...):
			return text, Present, e
		case first < 0 || (e.Point == u.Entry.Point && old.Point != e.Point):
			first, old = i, e
		}
	}
	if first < 0 {
		return textfile.AddLine(text, u.Entry.line()), New, old
	}
	lines[first] = u.Entry.line() + "\n"
	return strings.Join(lines, ""), Change, old
}

// For reports whether the entry is for a point and, unless it is "", a device.
func (e Entry) For(point, device string) bool {
	return e.Point == trimSlash(Unescape(point)) && (device == "" || e.Device == Unescape(device))
}

// Has reports whether any entry is For them.
func (f Fstab) Has(point, device string) (bool, error) {
	entries, err := f.Entries()
	return slices.ContainsFunc(entries, func(e Entry) bool { return e.For(point, device) }), err
}

// Remove deletes the entries that are For them.
func (f Fstab) Remove(ctx context.Context, point, device string) error {
	return textfile.Edit(ctx, string(f), func(text string) string {
		return textfile.MapLines(text, func(line string) string {
			if e, ok := parseEntry(line); ok && e.For(point, device) {
				return ""
			}
			return line
		})
	})
}
