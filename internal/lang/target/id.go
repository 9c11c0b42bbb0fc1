package target

import (
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

// An idList is sorted, with no repeats.
type idList []string

func newIDList(ids []string) idList {
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return id == "" })
}

// splitIDs reads a list target. As in Salt, spaces separate ids only if there is no comma.
func splitIDs(text string) idList {
	if !strings.Contains(text, ",") {
		return newIDList(strings.FieldsFunc(text, data.IsSpace))
	}
	return newIDList(splitCommas(strings.ReplaceAll(text, " ", "")))
}

func splitCommas(text string) []string {
	ids := strings.Split(text, ",")
	for i, id := range ids {
		ids[i] = strings.TrimFunc(id, data.IsSpace)
	}
	return ids
}

func (ids idList) match(f *Facts, fact *string) Match {
	noteValue(fact, "id", f.ID)
	_, found := slices.BinarySearch(ids, f.ID)
	return known(found)
}

type idGlob struct{ pattern glob.Pattern }

func (g *idGlob) match(f *Facts, fact *string) Match {
	noteValue(fact, "id", f.ID)
	return known(g.pattern.Match(f.ID))
}

type idRegex struct{ pattern *limitedRegex }

func (r idRegex) match(f *Facts, fact *string) Match {
	noteValue(fact, "id", f.ID)
	value := r.pattern.match(f.ID)
	if value == Unknown {
		note(fact, regexGaveUp)
	}
	return value
}
