package beacon

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
	"github.com/brine-fleet/brine/internal/lang/regex"
)

type maskBit struct {
	name string
	bit  uint32
}

// maskBits are in the order in which an event names them.
var maskBits = [...]maskBit{
	{"access", unix.IN_ACCESS}, {"modify", unix.IN_MODIFY}, {"attrib", unix.IN_ATTRIB}, {"close_write", unix.IN_CLOSE_WRITE},
	{"close_nowrite", unix.IN_CLOSE_NOWRITE}, {"open", unix.IN_OPEN}, {"moved_from", unix.IN_MOVED_FROM}, {"moved_to", unix.IN_MOVED_TO},
	{"create", unix.IN_CREATE}, {"delete", unix.IN_DELETE}, {"delete_self", unix.IN_DELETE_SELF}, {"move_self", unix.IN_MOVE_SELF},
	{"unmount", unix.IN_UNMOUNT}, {"ignored", unix.IN_IGNORED}, {"excl_unlink", unix.IN_EXCL_UNLINK}, {"oneshot", unix.IN_ONESHOT},
	{"onlydir", unix.IN_ONLYDIR},
}

func changeName(mask uint32) string {
	var names []string
	for _, m := range maskBits {
		if mask&m.bit != 0 {
			names = append(names, "IN_"+strings.ToUpper(m.name))
		}
	}
	if mask&unix.IN_ISDIR != 0 {
		names = append(names, "IN_ISDIR")
	}
	return strings.Join(names, "|")
}

// A rule is one item under files.
type rule struct {
	path             string
	mask             uint32
	recurse, autoAdd bool
	excludes         []func(path string) bool
}

func (r *rule) excluded(path string) bool {
	return slices.ContainsFunc(r.excludes, func(fits func(string) bool) bool { return fits(path) })
}

func newInotify(settings *data.Map) (watcher, error) {
	var (
		files    *data.Map
		coalesce bool
		rules    []*rule
	)
	if err := (fn.Fields{"files": &files, "coalesce": &coalesce}).Fill(settings); err != nil {
		return nil, err
	}
	for path, own := range files.All() {
		r, err := parseRule(data.Str(path), own)
		if err != nil {
			return nil, fmt.Errorf("files: %s: %w", data.Str(path), err)
		}
		rules = append(rules, r)
	}
	if len(rules) == 0 {
		return nil, errors.New("files is missing")
	}
	return (&notifier{rules: rules, coalesce: coalesce}).run, nil
}

func parseRule(path string, settings data.Value) (*rule, error) {
	r, names := &rule{path: filepath.Clean(path)}, []string{"create", "delete", "modify"}
	var excludes []data.Value
	if err := (fn.Fields{"mask": &names, "recurse": &r.recurse, "auto_add": &r.autoAdd, "exclude": &excludes}).Fill(settings); err != nil {
		return nil, err
	}
	if !filepath.IsAbs(path) {
		return nil, errors.New("want an absolute path")
	}
	for _, name := range names {
		i := slices.IndexFunc(maskBits[:], func(m maskBit) bool { return m.name == name })
		if i < 0 {
			return nil, fmt.Errorf("mask: %q is not a kind of change; want one such as modify or close_write", name)
		}
		r.mask |= maskBits[i].bit
	}
	if r.mask&(unix.IN_ALL_EVENTS|unix.IN_UNMOUNT|unix.IN_IGNORED) == 0 {
		return nil, errors.New("mask names no kind of change")
	}
	for _, exclude := range excludes {
		fits, err := parseExclude(exclude)
		if err != nil {
			return nil, fmt.Errorf("exclude: %w", err)
		}
		r.excludes = append(r.excludes, fits)
	}
	return r, nil
}

// parseExclude takes the start of a path, a glob, or {PATTERN: {regex: True}}.
func parseExclude(v data.Value) (fits func(string) bool, err error) {
	isRegex := false
	if m, _ := v.(*data.Map); m.Len() == 1 {
		var options data.Value
		v, options = m.Entry(0)
		if err := (fn.Fields{"regex": &isRegex}).Fill(options); err != nil {
			return nil, err
		}
	}
	switch text, isText := v.(string); {
	case !isText:
		return nil, fmt.Errorf("got %s, want a path", data.TypeName(v))
	case isRegex:
		pattern, err := regex.Compile(text, 0)
		return func(path string) bool {
			match, _ := pattern.Search(path) // A search that costs too much excludes nothing.
			return match != nil
		}, err
	case strings.Contains(text, "*"):
		return func(path string) bool { return glob.Match(text, path) }, nil
	default:
		return func(path string) bool { return strings.HasPrefix(path, text) }, nil
	}
}
