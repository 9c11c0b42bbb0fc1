package top

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// maxTargets bounds a Matcher's memory, since a template may write new targets for every minion.
const maxTargets = 20_000

// ErrUnknown reports a target for which the answer is neither yes nor no.
var ErrUnknown = errors.New("cannot tell whether it selects this minion: its grains are not known, or a regex took too long")

// A Minion is what targets are matched against.
type Minion struct {
	target.Facts
	// Nodegroups is called only for a target that names one. What it returns is never changed:
	// new definitions come in a new map.
	Nodegroups func(context.Context) (*data.Map, error)
}

// A Matcher matches targets, and parses each only once. The zero Matcher is ready, and safe for concurrent use.
type Matcher struct {
	mu      sync.RWMutex
	targets map[target.Spec]*parsed
}

type parsed struct {
	target *target.Target
	err    error

	namesGroup bool
	nodegroups *data.Map // those that it was parsed with, if it names one
	claimed    bool
}

// A Selection is the answer for one target.
type Selection struct {
	Selected bool
	Claimed  bool // the target reads a grain other than id, which a minion can set as it likes
}

// Match says whether a target selects a minion. An error is a *target.SyntaxError, ErrUnknown, or
// one from fetching the nodegroups.
func (m *Matcher) Match(ctx context.Context, spec target.Spec, minion Minion) (Selection, error) {
	p, err := m.parsed(ctx, spec, minion)
	if err != nil {
		return Selection{}, err
	}
	answer := p.target.Match(minion.Facts)
	if answer == target.Unknown {
		// The time that one minion's grains cost a regex must not count against the next minion.
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.targets, spec)
		return Selection{}, ErrUnknown
	}
	return Selection{answer == target.Yes, p.claimed}, nil
}

func (m *Matcher) parsed(ctx context.Context, spec target.Spec, minion Minion) (*parsed, error) {
	m.mu.RLock()
	known := m.targets[spec]
	m.mu.RUnlock()
	p := known
	if p == nil {
		p = parse(spec, nil)
	}
	if p.namesGroup {
		nodegroups, err := minion.Nodegroups(ctx)
		if err != nil {
			return nil, err
		}
		if nodegroups != p.nodegroups {
			p = parse(spec, nodegroups)
			p.namesGroup = true
		}
	}
	if p != known {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.targets == nil || len(m.targets) >= maxTargets {
			m.targets = map[target.Spec]*parsed{}
		}
		m.targets[spec] = p
	}
	return p, p.err
}

func parse(spec target.Spec, nodegroups *data.Map) *parsed {
	t, err := target.Parse(spec, nodegroups)
	p := &parsed{target: t, err: err, nodegroups: nodegroups}
	if malformed, ok := errors.AsType[*target.SyntaxError](err); ok {
		p.namesGroup = malformed.UndefinedGroup != ""
	} else if t.ReadsGrains() {
		p.claimed = readsClaim(t.Explain(target.Facts{Pillar: &data.Map{}}))
	}
	return p
}

// readsClaim looks at a target as explained without grains, where just the terms that read them are
// unknown. A nodegroup has its terms only where it is first used.
func readsClaim(e target.Explanation) bool {
	if len(e.Terms) > 0 {
		return slices.ContainsFunc(e.Terms, readsClaim)
	}
	text := e.Text
	if len(text) > 2 && text[1] == '@' {
		text = text[2:]
	}
	return e.Value == target.Unknown && !strings.HasPrefix(e.Text, "N@") && !strings.HasPrefix(text, "id:")
}

// A Match is an entry that selects a minion.
type Match struct {
	*Entry
	Claimed bool // as in Selection
}

// Select returns the entries of a section that select a minion. A target that is malformed, or whose
// answer is unknown, is an error that names the file, the line and the target.
func (m *Matcher) Select(ctx context.Context, section Section, minion Minion) ([]Match, error) {
	var matches []Match
	for i := range section.Entries {
		entry := &section.Entries[i]
		answer, err := m.Match(ctx, entry.Target, minion)
		if err != nil {
			return nil, entry.fault(section.Env, err)
		}
		if answer.Selected {
			matches = append(matches, Match{entry, answer.Claimed})
		}
	}
	return matches, nil
}
