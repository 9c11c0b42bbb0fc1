package reactor

import (
	"fmt"
	"slices"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/sls"
	"github.com/brine-fleet/brine/internal/fleet/master/rollout"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
	"github.com/brine-fleet/brine/internal/lang/spelling"
)

// arguments takes the function's arguments out of rest: args, or else arg and kwarg.
func (r *reader) arguments(c *sls.Chunk, rest *data.Map) (args fn.Args, err error) {
	positional, keyword, name := rest.Value("arg"), rest.Value("kwarg"), "kwarg"
	if rest.Has("args") {
		if rest.Has("arg") || rest.Has("kwarg") {
			r.warn(c, "arg and kwarg were ignored, since it has args")
		}
		positional, keyword, name = nil, rest.Value("args"), "args"
	}
	for _, key := range []string{"arg", "kwarg", "args"} {
		items, _ := data.Items(rest.Value(key))
		if r.seals.BareCollection(rest.Value(key)) || (key != "arg" && slices.ContainsFunc(items, r.seals.BareCollection)) {
			return args, fmt.Errorf("%s: a printed list or map would add arguments; if that is meant, print it through the json filter", key)
		}
		rest.Delete(key)
	}
	named, err := r.positional(positional, &args)
	if err != nil {
		return args, err
	}
	if keyword, err = r.seals.Fill(keyword); err != nil {
		return args, err
	}
	if args.Keyword, err = data.MergeItems(keyword); err != nil {
		return args, fmt.Errorf("%s: %w", name, err)
	}
	if items, isList := data.Items(keyword); isList && countKeys(items) > args.Keyword.Len() {
		return args, fmt.Errorf("%s: an argument is given twice", name)
	}
	named.Update(args.Keyword)
	args.Keyword = named
	return args, nil
}

func countKeys(maps []data.Value) (count int) {
	for _, m := range maps {
		count += m.(*data.Map).Len()
	}
	return count
}

// positional reads arg. It returns the items that the author, and no printed value, wrote as name=value.
func (r *reader) positional(given data.Value, args *fn.Args) (*data.Map, error) {
	named := &data.Map{}
	items, isList := data.Items(given)
	if !isList && given != nil {
		filled, err := r.seals.Fill(given)
		if args.Positional, isList = data.Items(filled); isList || err != nil {
			return named, err
		}
		items = []data.Value{given}
	}
	for _, item := range items {
		word, _ := item.(string)
		name, text, isKeyword := fn.CutKeyword(word)
		if isKeyword = isKeyword && r.seals.Literal(name); isKeyword {
			item = r.seals.Argument(text)
		}
		value, err := r.seals.Fill(item)
		if err != nil {
			return nil, err
		}
		if isKeyword {
			named.Set(name, value)
		} else {
			args.Positional = append(args.Positional, value)
		}
	}
	return named, nil
}

// request reads what is left of a local reaction, which is its target and its safeguards.
func (r *reader) request(c *sls.Chunk, rest *data.Map) (*wire.JobRequest, error) {
	known := fn.ParamNames[rollout.Options]()
	for _, key := range rest.Keys() {
		if name := data.Str(key); !slices.Contains(known, name) {
			switch meant := spelling.Within(name, append(known, "arg", "args", "kwarg"), 2); {
			case slices.Contains([]string{"mods", "test", "pillar", "saltenv", "pillarenv", "exclude"}, name):
				// Without it, other states would be applied, or applied for real.
				return nil, fmt.Errorf("'%s' is an argument of the function, so it goes under args", name)
			case name == "ret":
				r.warn(c, "'ret' was ignored, since Brine has no returners")
			case meant != "" && name != "name":
				return nil, fmt.Errorf("unknown key '%s'; did you mean '%s'?", name, meant)
			default:
				r.warn(c, "'"+name+"' was ignored; the function's arguments go under args")
			}
			rest.Delete(key)
		}
	}
	filled, err := r.seals.Fill(rest)
	if err != nil {
		return nil, err
	}
	options, err := fn.Bind[rollout.Options](fn.Args{Keyword: filled.(*data.Map)})
	if err != nil {
		return nil, err
	}
	if _, isBool := options.Tgt.(bool); isBool { // An id such as true is still an id.
		options.Tgt = r.seals.Open(data.Str(rest.Value("tgt")))
	}
	if options.TgtType == "glob" && r.isSubject(options.Tgt) {
		options.Tgt = glob.Escape(r.about)
	}
	return options.Request()
}
