package acl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
	"github.com/brine-fleet/brine/internal/lang/regex"
)

// A name is a pattern for a whole name. Salt tries each as a glob and as a regex, by which
// j.doe would stand for jxdoe and dev* for de; here it is one or the other.
type name struct {
	glob  glob.Pattern
	regex *regex.Regexp // nil for a glob
}

func parseName(text string) (n name, err error) {
	if strings.ContainsAny(text, `\^$+(){}|`) || strings.Contains(text, ".*") {
		n.regex, err = regex.Compile(text, 0)
	} else {
		n.glob = glob.Compile(text)
	}
	return n, err
}

func (n name) fits(text string) (bool, error) {
	if n.regex == nil {
		return n.glob.Match(text), nil
	}
	found, err := n.regex.FullMatch(text)
	return found != nil, err
}

// Names are the patterns of a blacklist.
type Names []name

// ParseNames reads a list of globs and regexes.
func ParseNames(list data.Value) (names Names, err error) {
	items, ok := data.Items(list)
	if !ok && list != nil {
		return nil, fmt.Errorf("got %s, want a list of names", data.TypeName(list))
	}
	for _, item := range items {
		text, ok := item.(string)
		if !ok {
			return nil, fmt.Errorf("got %s, want a name or a pattern", data.TypeName(item))
		}
		n, err := parseName(text)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", text, err)
		}
		names = append(names, n)
	}
	return names, nil
}

// Have reports whether a name is listed or, if it is a function's, its module. In doubt it is.
func (names Names) Have(text string) bool {
	module, _, _ := strings.Cut(text, ".")
	return names.HaveWhole(text) || slices.ContainsFunc(names, func(n name) bool { return n.regex == nil && n.glob.Match(module) })
}

// HaveWhole is Have for the name of a user, which has no parts.
func (names Names) HaveWhole(text string) bool {
	return slices.ContainsFunc(names, func(n name) bool {
		listed, err := n.fits(text)
		return listed || err != nil
	})
}

// Users gives rules to users and groups, as publisher_acl does, and each back end of external_auth.
type Users []userRow

type userRow struct {
	key   string
	who   name
	rules Rules
	typed []data.Value
}

// ParseUsers reads a map from names, patterns and GROUP% to lists of rules. It passes over a back end's
// settings, whose keys start with ^ and whose values are no lists. With an error it returns the key at fault.
func ParseUsers(settings *data.Map, hasSettings bool) (users Users, key string, err error) {
	for who, list := range settings.All() {
		row := userRow{key: data.Str(who)}
		var isList bool
		if row.typed, isList = data.Items(list); hasSettings && !isList && strings.HasPrefix(row.key, "^") {
			continue
		}
		if !strings.HasSuffix(row.key, "%") {
			row.who, err = parseName(row.key)
		}
		if err == nil {
			row.rules, err = Parse(list)
		}
		if err != nil {
			return nil, row.key, err
		}
		users = append(users, row)
	}
	return users, "", nil
}

// HaveGroups reports whether a user's groups could matter.
func (users Users) HaveGroups() bool {
	return slices.ContainsFunc(users, func(row userRow) bool { return strings.HasSuffix(row.key, "%") })
}

// For returns a user's rules, the same as they were typed, and whether any entry is for that user.
// Unless the entries are permissive, that of '*' is only for users whom no other names.
func (users Users) For(user string, groups []string, permissive bool) (rules Rules, typed []data.Value, listed bool) {
	add := func(row userRow) {
		rules, typed, listed = append(rules, row.rules...), append(typed, row.typed...), true
	}
	named, anyone := false, -1
	for i, row := range users {
		if group, isGroup := strings.CutSuffix(row.key, "%"); isGroup {
			if slices.Contains(groups, group) {
				add(row)
			}
		} else if row.key == "*" {
			anyone = i
		} else if is, _ := row.who.fits(user); is || row.key == user {
			named = true
			add(row)
		} else if alike, _ := row.who.fits(strings.ToLower(user)); alike || strings.EqualFold(row.key, user) {
			named = true // A directory takes any case, so Ann must not get what ann is denied.
		}
	}
	if anyone >= 0 && (permissive || !named) {
		add(users[anyone])
	}
	return rules, typed, listed
}
