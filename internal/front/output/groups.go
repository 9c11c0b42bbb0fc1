package output

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Failure marks one minion's value as that of a job that did not succeed. Only the summary format takes it.
type Failure struct {
	Value data.Value
	How   string // such as "failed" or "not connected"
}

// The names of the largest group are cut short after a few, and those of the others after many.
const namesOfLargest, namesOfOthers = 5, 100

type group struct {
	ids   []string
	value data.Value
	how   string // empty if they succeeded
}

// groups is the summary format: each result once, under the minions that gave it. The largest
// group comes first, so that the odd ones stay on the screen.
func (p *page) groups(v data.Value) error {
	byMinion, isMap := v.(*data.Map)
	if !isMap {
		return p.nested(v)
	}
	var groups []*group
	byValue := map[string]*group{}
	for id, value := range byMinion.Sorted().All() {
		failure, failed := value.(Failure)
		if failed {
			value = failure.Value
		}
		value, key, err := Likeness(value, failed)
		if err != nil {
			return err
		}
		key = append(key, failure.How...)
		g := byValue[string(key)]
		if g == nil {
			g = &group{value: value, how: failure.How}
			byValue[string(key)], groups = g, append(groups, g)
		}
		g.ids = append(g.ids, data.Str(id))
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(len(b.ids), len(a.ids)) })
	for i, g := range groups {
		most := namesOfOthers
		if i == 0 && g.how == "" {
			most = namesOfLargest
		}
		if err := p.group(g, most); err != nil {
			return err
		}
		p.write("\n")
	}
	return nil
}

// Likeness returns what a result has in common with those that did the same, and a key that only they share.
func Likeness(v data.Value, failed bool) (common data.Value, key []byte, err error) {
	common = withoutChance(v, 0)
	key, err = data.AppendJSON(fmt.Append(nil, failed), common, data.JSONOptions{SortKeys: true})
	return common, key, err
}

// withoutChance leaves out what differs between two runs that did the same: the times of states, and the pids of commands.
func withoutChance(v data.Value, depth int) data.Value {
	m, isMap := v.(*data.Map)
	if !isMap || depth > data.MaxDepth {
		return v
	}
	plain := m.Copy()
	if m.Has("__run_num__") {
		plain.Delete("start_time")
		plain.Delete("duration")
	}
	if m.Has("retcode") {
		plain.Delete("pid")
	}
	for i := range plain.Len() {
		_, value := plain.Entry(i)
		plain.SetEntry(i, withoutChance(value, depth+1))
	}
	return plain
}

func (p *page) group(g *group, mostNames int) error {
	count, color := fmt.Sprintf("%d minions", len(g.ids)), cyan
	if len(g.ids) == 1 {
		count = "1 minion"
	}
	line := count + ":"
	if p.failed = g.how != ""; p.failed {
		line, color = count+" "+g.how+":", red
	}
	words := make([]string, 0, mostNames+1)
	for _, id := range g.ids[:min(len(g.ids), mostNames)] {
		words = append(words, Text(id))
	}
	if more := len(g.ids) - mostNames; more > 0 {
		words = append(words, fmt.Sprintf("and %d more", more))
	}
	for _, word := range words {
		if len(line)+1+len(word) > cmp.Or(p.Width, 80) {
			p.line(0, color, line)
			line = " "
		}
		line += " " + word
	}
	p.line(0, color, line)

	if states, isRun := statesIn(g.value); isRun && len(states) > 0 {
		p.States.NoProfile = true
		_, err := p.run(count, states, 0)
		return err
	}
	return p.tree(g.value, 4, "", 0)
}
