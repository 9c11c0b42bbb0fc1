// Package matchmod is the match module: it asks the one matcher whether a target selects this minion.
package matchmod

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brine-fleet/brine/internal/builtin/modules/grainsmod"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// Register adds the match functions.
func Register(r *fn.Registry) {
	fn.Add(r, "match.glob", "Report whether the minion's id matches a glob.", byID("glob"))
	fn.Add(r, "match.pcre", "Report whether the minion's id matches a regular expression.", byID("pcre"))
	fn.Add(r, "match.list", "Report whether the minion's id is in a list.", byID("list"))
	fn.Add(r, "match.compound", "Report whether a compound target selects the minion.", byID("compound"))
	fn.Add(r, "match.grain", "Report whether a grain matches a glob.", byFact("grain"))
	fn.Add(r, "match.grain_pcre", "Report whether a grain matches a regular expression.", byFact("grain_pcre"))
	fn.Add(r, "match.pillar", "Report whether a pillar value matches a glob.", byFact("pillar"))
	fn.Add(r, "match.pillar_pcre", "Report whether a pillar value matches a regular expression.", byFact("pillar_pcre"))
	fn.Add(r, "match.ipcidr", "Report whether the minion has an address, or one in a network.", ipcidr)
	fn.Add(r, "match.filter_by", "Return the first entry of a table whose key selects the minion.", filterBy)
	fn.Add(r, "match.search_by", "Return the keys of a table whose targets select the minion.", searchBy)
	fn.Add(r, "match.ifelse", "Return the value after the first target that selects the minion, or else the last argument.", ifelse)
}

// A question is how to read targets, and whom to ask about.
type question struct {
	Type     string `arg:"tgt_type" alias:"expr_form" default:"compound" doc:"the type of the targets"`
	MinionID string `arg:"minion_id" doc:"ask about this id instead; another minion's grains and pillar are unknown"`

	delimiter string
}

func (q question) selects(ctx context.Context, env fn.Env, tgt data.Value) (bool, error) {
	spec, err := target.SpecOf(tgt, q.Type, q.delimiter)
	if err != nil {
		return false, err
	}
	parsed, err := parse(ctx, env, spec)
	if err != nil {
		return false, fmt.Errorf("target %q: %w", spec.Expr, err)
	}
	id, _ := env.Opts().Value("id").(string)
	facts := target.Facts{ID: id, Grains: env.Grains()}
	if q.MinionID != "" && q.MinionID != id {
		facts = target.Facts{ID: q.MinionID}
	} else if parsed.ReadsPillar() {
		if facts.Pillar, err = env.Pillar(ctx); err != nil {
			return false, err
		}
	}
	answer := parsed.Match(facts)
	if answer == target.Unknown {
		return false, fmt.Errorf("cannot tell whether %q selects %q: the facts that it needs are not known here", spec.Expr, facts.ID)
	}
	return answer == target.Yes, nil
}

// parse asks for the nodegroups only if the target names one, since that may need the master.
func parse(ctx context.Context, env fn.Env, spec target.Spec) (*target.Target, error) {
	parsed, err := target.Parse(spec, nil)
	if fault, ok := errors.AsType[*target.SyntaxError](err); !ok || fault.UndefinedGroup == "" {
		return parsed, err
	}
	nodegroups, err := env.Fleet().Nodegroups(ctx)
	if err != nil {
		return nil, err
	}
	return target.Parse(spec, nodegroups)
}

type targetArgs struct {
	Target data.Value `arg:"tgt,required" doc:"the target"`
}

type idArgs struct {
	targetArgs
	MinionID string `arg:"minion_id" doc:"ask about this id instead; another minion's grains and pillar are unknown"`
}

func byID(tgtType string) func(context.Context, fn.Env, idArgs) (data.Value, error) {
	return func(ctx context.Context, env fn.Env, a idArgs) (data.Value, error) {
		return question{Type: tgtType, MinionID: a.MinionID}.selects(ctx, env, a.Target)
	}
}

type factArgs struct {
	targetArgs
	Delimiter string `arg:"delimiter" default:":" doc:"separates the keys and the pattern"`
}

func byFact(tgtType string) func(context.Context, fn.Env, factArgs) (data.Value, error) {
	return func(ctx context.Context, env fn.Env, a factArgs) (data.Value, error) {
		return question{Type: tgtType, delimiter: a.Delimiter}.selects(ctx, env, a.Target)
	}
}

func ipcidr(ctx context.Context, env fn.Env, a targetArgs) (data.Value, error) {
	return question{Type: "ipcidr"}.selects(ctx, env, a.Target)
}

type mergeArgs struct {
	Merge      data.Value `arg:"merge" doc:"a map to merge over an entry that matched"`
	MergeLists bool       `arg:"merge_lists" doc:"join lists when merging, instead of replacing them"`
}

func (a mergeArgs) over(entry data.Value) (data.Value, error) {
	return grainsmod.MergeOver(data.Clone(entry), a.Merge, a.MergeLists)
}

type filterByArgs struct {
	Table *data.Map `arg:"lookup,required" doc:"entries under targets"`
	question
	mergeArgs
	Default data.Value `arg:"default" default:"default" doc:"the entry to take if none matches"`
}

func filterBy(ctx context.Context, env fn.Env, a filterByArgs) (data.Value, error) {
	for tgt, entry := range a.Table.All() {
		selected, err := a.selects(ctx, env, tgt)
		// The default's key is tried like the others, but need not be a well-formed target.
		if err != nil && !data.Equal(tgt, a.Default) {
			return nil, err
		}
		if selected {
			return a.over(entry)
		}
	}
	entry, _ := a.Table.Get(a.Default)
	return data.Clone(entry), nil
}

type searchByArgs struct {
	Table *data.Map `arg:"lookup,required" doc:"a list of targets under each key"`
	question
}

func searchBy(ctx context.Context, env fn.Env, a searchByArgs) (data.Value, error) {
	var keys []data.Value
	for key, entry := range a.Table.All() {
		targets, isList := data.Items(entry)
		if !isList {
			return nil, fmt.Errorf("key %s: got %s, want a list of targets", data.Repr(key), data.TypeName(entry))
		}
		for _, tgt := range targets {
			if selected, err := a.selects(ctx, env, tgt); err != nil {
				return nil, err
			} else if selected {
				keys = append(keys, key)
			}
		}
	}
	if len(keys) == 0 {
		return nil, nil
	}
	return &data.List{Items: keys}, nil
}

type ifelseArgs struct {
	Args []data.Value `arg:"*args" doc:"pairs of a target (or True or False) and a value, then the value for no match"`
	question
	mergeArgs
}

func ifelse(ctx context.Context, env fn.Env, a ifelseArgs) (data.Value, error) {
	if len(a.Args)%2 == 0 {
		return nil, errors.New("want an odd number of arguments: pairs of target and value, then a default")
	}
	last := len(a.Args) - 1
	for pair := range slices.Chunk(a.Args[:last], 2) {
		selected, decided := pair[0].(bool)
		if !decided {
			var err error
			if selected, err = a.selects(ctx, env, pair[0]); err != nil {
				return nil, err
			}
		}
		if selected {
			return a.over(pair[1])
		}
	}
	return a.Args[last], nil
}
