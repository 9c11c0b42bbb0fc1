package target

import (
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Spec is a target as a user gives it.
type Spec struct {
	Type      string // one of Types; "" means glob
	Expr      string
	Delimiter string // between the keys of a grain or pillar target; "" means ":"
}

// Types returns the names of the target types, which are Salt's.
func Types() []string {
	return []string{
		"glob", "pcre", "list", "grain", "grain_pcre", "pillar", "pillar_pcre", "pillar_exact",
		"ipcidr", "nodegroup", "compound", "compound_pillar_exact",
	}
}

// SpecOf returns the Spec for a function's tgt argument. YAML may have made that a number, and it
// may be a list: of ids for the type list, or of words for a compound target.
func SpecOf(tgt data.Value, tgtType, delimiter string) (Spec, error) {
	spec := Spec{Type: tgtType, Delimiter: delimiter}
	texts, isList, err := textsOf(tgt)
	if err != nil {
		return Spec{}, fmt.Errorf("target: %w", err)
	}
	switch {
	case !isList:
		spec.Expr = texts[0]
	case tgtType == "compound" || tgtType == "compound_pillar_exact":
		spec.Expr = strings.Join(texts, " ")
	case tgtType == "list":
		for _, id := range texts {
			// Either would be read back as some other id.
			if strings.ContainsAny(strings.TrimSpace(id), ", ") {
				return Spec{}, fmt.Errorf("target: id %s holds a comma or a space", quoted(id))
			}
		}
		if spec.Expr = strings.Join(texts, ","); spec.Expr == "" {
			spec.Expr = "," // An empty list selects nobody, where an empty target is malformed.
		}
	default:
		return Spec{}, fmt.Errorf("target: a list needs the target type list or compound, not %s", quoted(spec.typeName()))
	}
	return spec, nil
}

func (s Spec) typeName() string {
	if s.Type == "" {
		return "glob"
	}
	return s.Type
}

// textsOf returns the text of a string or number, or of each in a list of them.
func textsOf(v data.Value) (texts []string, isList bool, err error) {
	items, isList := data.Items(v)
	if !isList {
		items = []data.Value{v}
	}
	for _, item := range items {
		switch item.(type) {
		case string, int, float64:
			texts = append(texts, data.Str(item))
		default:
			return nil, false, fmt.Errorf("got %s, want text, a number or a list of those", data.TypeName(item))
		}
	}
	return texts, isList, nil
}
