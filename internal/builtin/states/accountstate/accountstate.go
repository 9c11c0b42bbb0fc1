// Package accountstate holds the user and group states.
package accountstate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/accounts"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the states to r.
func Register(r *state.Registry) {
	state.Add(r, "user.present", "Make sure that a user exists, with the given attributes.", userPresent).Strict = true
	state.Add(r, "user.absent", "Remove a user.", userAbsent).Strict = true
	state.Add(r, "group.present", "Make sure that a group exists, with the given members.", groupPresent).Strict = true
	state.Add(r, "group.absent", "Remove a group.", groupAbsent).Strict = true
}

var host accounts.System

// listing is the comment that names each attribute that differs, with its wanted value.
func listing(kind string, differences *data.Map) string {
	var text strings.Builder
	fmt.Fprintf(&text, "The following %s attributes are set to be changed:\n", kind)
	for key, value := range differences.All() {
		fmt.Fprintf(&text, "%s: %s\n", key, data.Str(value))
	}
	return text.String()
}

// redacted hides the hash of an account on a system that keeps no shadow files.
func redacted(info *data.Map) *data.Map {
	if len(data.Str(info.Value("passwd"))) > len("!!") {
		info.Set("passwd", accounts.Redacted)
	}
	return info
}

// number returns an optional uid or gid as text, with no leading zeros.
func number(argument string, v data.Value) (string, error) {
	text := accounts.Optional(v)
	if text == "" {
		return "", nil
	}
	id, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return "", fmt.Errorf("%s %q: want a whole number", argument, text)
	}
	return idText(uint32(id)), nil
}

func idText(id uint32) string { return strconv.FormatUint(uint64(id), 10) }

func sortedSet(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

func without(names []string, unwanted ...string) []string {
	drop := make(map[string]bool, len(unwanted))
	for _, name := range unwanted {
		drop[name] = true
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return drop[name] })
}
