package sls

import (
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// maxTies bounds an inversion: two files that name each other whole make a tie for each pair of their states.
const maxTies = 1_000_000

// An inversion rewrites what one state says of others, such as require_in, as their own arguments.
type inversion struct {
	*High
	*index
	all   []*Chunk
	added map[gain][]data.Value
	seen  map[edge]bool
	lent  map[*Chunk]*data.Map
	ties  int
}

// A gain is a requisite of a chunk that other states add to.
type gain struct {
	chunk *Chunk
	key   string
}

type edge struct {
	gain
	to Reference
}

func (h *High) invert(chunks []*Chunk, excluded exclusion) {
	v := &inversion{High: h, all: chunks, added: map[gain][]data.Value{}, seen: map[edge]bool{}, lent: map[*Chunk]*data.Map{}}
	for _, c := range chunks {
		if excluded.covers(c) {
			continue
		}
		for key, value := range c.Low.All() {
			if name, _ := key.(string); name == "use" || name == "prereq" || (strings.HasSuffix(name, "_in") && TiesStates(name)) {
				if v.index == nil {
					v.index = h.index(chunks)
				}
				if v.apply(c, name, referencesIn(value)); v.ties > maxTies {
					h.fault(c.Where(name), "%s and its kin tie more than %d pairs of states; name one state that requires the rest", name, maxTies)
					return
				}
			}
		}
	}
	for c, args := range v.lent {
		c.Low.Update(args)
	}
	for g, more := range v.added {
		own, _ := data.Items(g.chunk.Low.Value(g.key))
		g.chunk.Low.Set(g.key, &data.List{Items: slices.Concat(own, more)})
	}
}

func (v *inversion) apply(c *Chunk, key string, references []Reference) {
	if key == "listen_in" { // Listeners are found after the run.
		return
	}
	for _, r := range references {
		others := v.targets(r)
		if v.ties += len(others); v.ties > maxTies {
			return
		}
		// As in Salt, only these forms must name something.
		if len(others) == 0 && r.Type != "id" && r.Type != "sls" && strings.HasSuffix(key, "_in") && key != "use_in" && c.nameOrder <= 1 {
			v.fault(c.Where(key, r.Name), "%s of ID '%s' in SLS '%s:%s' cannot extend '%s': there is no such state; is an include missing, or the name mistyped?",
				key, c.ID, c.Saltenv, c.SLS, r)
		}
		for _, other := range others {
			switch key {
			case "use":
				v.lend(other, c)
			case "use_in":
				v.lend(c, other)
			case "prereq":
				v.add(other, "prerequired", c)
			case "prereq_in":
				v.add(c, "prerequired", other)
				v.add(other, "prereq", c)
			default:
				v.add(other, strings.TrimSuffix(key, "_in"), c)
			}
		}
	}
}

// targets prefers an ID to a name, and a name to the value of any other argument, as Salt does here.
func (v *inversion) targets(r Reference) []*Chunk {
	if _, isSLS := v.index.includes[r.Name]; isSLS && r.Type == "sls" {
		return v.exact[r] // Not what it includes: Salt passes over a file with no states here, and the nginx formula names one.
	}
	found, _ := v.find(r)
	if byID := slices.DeleteFunc(slices.Clone(found), func(c *Chunk) bool { return c.ID != r.Name }); len(byID) > 0 && r.Type != "sls" {
		return byID
	}
	if len(found) > 0 || r.Type == "id" || r.Type == "sls" {
		return found
	}
	for _, c := range v.all {
		for _, value := range c.Low.All() {
			if text, ok := value.(string); ok && text == r.Name && c.Module == r.Type {
				found = append(found, c)
				break
			}
		}
	}
	if len(found) > 1 {
		return nil
	}
	return found
}

func (v *inversion) add(c *Chunk, key string, needed *Chunk) {
	e := edge{gain{c, key}, Reference{needed.Module, needed.ID}}
	if !v.seen[e] {
		v.seen[e] = true
		v.added[e.gain] = append(v.added[e.gain], data.MapOf(needed.Module, needed.ID))
	}
}

// lend gives a chunk the arguments of another that it lacks. What was itself lent is not passed on.
func (v *inversion) lend(from, to *Chunk) {
	if v.lent[to] == nil {
		v.lent[to] = &data.Map{}
	}
	for key, value := range from.Low.All() {
		if !to.Low.Has(key) && !TiesStates(data.Str(key)) {
			v.lent[to].Set(key, value)
		}
	}
}
