package target

import (
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

// A lookup is a grain or pillar term. Its text does not say where the key path ends and the pattern
// begins, because values may hold the delimiter, so every cut is tried.
type lookup struct {
	pillar    bool
	delimiter string
	cuts      []cut
	whole     *pattern // set if the first key is "*", which stands for the top-level map
}

// A cut is one more key of the path, and the pattern that is left after it.
type cut struct {
	key     string
	pattern *pattern
}

// A pattern is a tail of a lookup's text.
type pattern struct {
	text string

	// As text it is compared by one of these. With neither, it is an invalid regex and matches none.
	glob  *glob.Pattern
	regex *limitedRegex

	// Against a map it is cut again, always at ":". rest is nil if it has none.
	key  string
	rest *pattern
}

func (l *lookup) match(f *Facts, fact *string) Match {
	top, missing := f.Grains, "no such grain"
	if l.pillar {
		top, missing = f.Pillar, "no such pillar key"
	}
	if top == nil {
		note(fact, noFacts)
		return Unknown
	}
	var s search
	result := No
	if l.whole != nil {
		result, missing = s.value(top, l.whole), "searched every key"
	}
	var value data.Value = top
	walked := 0
	for ; walked < len(l.cuts) && result != Yes; walked++ {
		next, found := data.Step(value, l.cuts[walked].key)
		if !found {
			break
		}
		if value = next; walked > 0 || l.whole == nil {
			result = result.or(s.value(value, l.cuts[walked].pattern))
		}
	}
	switch {
	case fact == nil:
	case result == Unknown:
		*fact = regexGaveUp
	case walked == 0:
		*fact = missing
	default:
		noteValue(fact, l.path(walked), value)
	}
	return result
}

func (l *lookup) path(length int) string {
	keys := make([]string, length)
	for i := range keys {
		keys[i] = l.cuts[i].key
	}
	return strings.Join(keys, l.delimiter)
}

// rememberFrom is how many maps a search visits before it pays to remember them.
const rememberFrom = 256

// A search compares one minion's facts with one lookup. Many routes can lead to the same map with
// the same pattern, exponentially many in deep facts, so a long search takes each pair only once.
type search struct {
	visits int
	seen   map[visit]bool
}

type visit struct {
	m *data.Map
	p *pattern
}

// value compares what a key path led to.
func (s *search) value(v data.Value, p *pattern) Match {
	if m, ok := v.(*data.Map); ok {
		if m.Len() == 0 {
			return No
		}
		return s.inMap(m, p)
	}
	result := p.matchMembers(v)
	items, _ := data.Items(v)
	for i := 0; i < len(items) && result != Yes; i++ {
		if m, ok := items[i].(*data.Map); ok {
			result = result.or(s.inMap(m, p))
		}
	}
	return result
}

func (s *search) inMap(m *data.Map, p *pattern) Match {
	if s.repeats(visit{m, p}) {
		return No // The first visit's answer already counts.
	}
	anyKey := p.startsWithAnyKey()
	if anyKey {
		p = p.rest
	}
	if _, isKey := m.GetText(p.text); isKey || p.text == "*" {
		return Yes
	}
	result := s.byPath(m, p)
	if !anyKey {
		return result
	}
	for _, v := range m.All() {
		if result == Yes {
			break
		}
		if inner, ok := v.(*data.Map); ok {
			result = result.or(s.inMap(inner, p))
		} else {
			result = result.or(p.matchMembers(v))
		}
	}
	return result
}

// byPath reads p as a key path and a pattern in its own right.
func (s *search) byPath(m *data.Map, p *pattern) Match {
	result := No
	if p.startsWithAnyKey() {
		result = s.value(m, p)
	}
	var v data.Value = m
	for tail := p; tail.rest != nil && result != Yes; tail = tail.rest {
		var found bool
		if v, found = data.Step(v, tail.key); !found {
			break
		}
		if tail != p || !p.startsWithAnyKey() {
			result = result.or(s.value(v, tail.rest))
		}
	}
	return result
}

func (s *search) repeats(v visit) bool {
	if s.visits++; s.visits < rememberFrom {
		return false
	}
	if s.seen == nil {
		s.seen = map[visit]bool{}
	}
	repeated := s.seen[v]
	s.seen[v] = true
	return repeated
}

func (p *pattern) startsWithAnyKey() bool { return p.rest != nil && p.key == "*" }

// matchMembers compares a scalar, or each member of a list, as text.
func (p *pattern) matchMembers(v data.Value) Match {
	items, isList := data.Items(v)
	if !isList {
		return p.matchText(v)
	}
	result := No
	for i := 0; i < len(items) && result != Yes; i++ {
		result = result.or(p.matchText(items[i]))
	}
	return result
}

func (p *pattern) matchText(v data.Value) Match {
	switch {
	case p.regex != nil:
		return p.regex.match(data.Str(v))
	case p.glob == nil:
		return No
	}
	if n, ok := v.(int); ok {
		var digits [20]byte // On the stack, where data.Str would allocate for each minion.
		return known(p.glob.Match(string(strconv.AppendInt(digits[:0], int64(n), 10))))
	}
	return known(p.glob.Match(data.Str(v)))
}
