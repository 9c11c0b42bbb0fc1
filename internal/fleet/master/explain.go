package master

import (
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// Explain explains a target for each minion whose id fits a glob; for none if it is empty.
func Explain(t *target.Target, fleet []target.Facts, ids string) (explanations []*wire.Explanation, err error) {
	pattern := glob.Compile(ids)
	for _, facts := range fleet {
		if ids == "" || (facts.ID != ids && !pattern.Match(facts.ID)) {
			continue
		}
		explanation := t.Explain(facts)
		packed, err := data.Pack(explanation.Data())
		if err != nil {
			return nil, err
		}
		explanations = append(explanations, &wire.Explanation{Id: facts.ID, Text: wire.Text(explanation.String()), Data: packed})
	}
	return explanations, nil
}

// Explain returns the explanations that ResolveExplained asked for, sorted by id.
func (r *Resolution) Explain() ([]*wire.Explanation, error) {
	explanations, err := r.explainAll()
	return r.limitExplanations(explanations), err
}

func (r *Resolution) explainAll() ([]*wire.Explanation, error) {
	explanations, err := Explain(r.Target, r.Roster.Facts, r.explain)
	for _, explanation := range explanations {
		if at := r.Roster.Get(explanation.GetId()).Imported; !at.IsZero() {
			explanation.Text = strings.TrimRight(explanation.GetText(), "\n") + "\nIts grains came from Salt's cache, and were written " + Age(at) + " ago."
		}
	}
	if err != nil || r.below == nil {
		return explanations, err
	}
	explanations = slices.DeleteFunc(explanations, func(e *wire.Explanation) bool {
		return pick(e.GetId(), r.Roster, r.below) != r.Roster.Get(e.GetId())
	})
	told := map[string]*wire.Explanation{}
	for _, explanation := range r.explainedBelow {
		told[explanation.GetId()] = explanation
	}
	withoutFacts, err := Explain(r.Target, r.below.Facts, r.explain)
	for _, explanation := range withoutFacts {
		id := explanation.GetId()
		if isBelow, _ := standsBelow(id, r.Roster, r.below); !isBelow {
			continue
		}
		if told[id] != nil {
			explanation = told[id]
		} else {
			explanation.Text += "\nIts facts are below the syndic " + r.below.Get(id).Via + "; run --explain on its own master."
		}
		explanations = append(explanations, explanation)
	}
	slices.SortFunc(explanations, func(a, b *wire.Explanation) int { return strings.Compare(a.GetId(), b.GetId()) })
	return explanations, err
}
