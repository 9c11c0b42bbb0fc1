package filters

import (
	"strings"

	"github.com/brine-fleet/brine/internal/engine/render/cache"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja"
	"github.com/brine-fleet/brine/internal/lang/regex"
)

func regexFilters() []definition {
	return []definition{
		define("regex_escape(value)", regex.Escape),
		define("regex_search(txt, rgx, ignorecase=False, multiline=False)", groupsOf((*regex.Regexp).Search)),
		define("regex_match(txt, rgx, ignorecase=False, multiline=False)", groupsOf((*regex.Regexp).Match)),
		define("regex_replace(txt, rgx, val, ignorecase=False, multiline=False)", regexReplace),
	}
}

type patternKey struct {
	pattern string
	flags   regex.Flags
}

var patterns cache.Cache[patternKey, *regex.Regexp]

func compile(pattern string, ignoreCase, multiline bool) (*regex.Regexp, error) {
	key := patternKey{pattern: pattern}
	if ignoreCase {
		key.flags |= regex.IgnoreCase
	}
	if multiline {
		key.flags |= regex.Multiline
	}
	if re, ok := patterns.Get(key); ok {
		return re, nil
	}
	re, err := regex.Compile(pattern, key.flags)
	if err == nil {
		const matcherSize = 4 << 10
		patterns.Put(key, re, len(pattern)+matcherSize)
	}
	return re, err
}

func groupsOf(find func(*regex.Regexp, string) (*regex.Match, error)) any {
	return func(text, pattern string, ignoreCase, multiline bool) (data.Value, error) {
		re, err := compile(pattern, ignoreCase, multiline)
		if err != nil {
			return nil, err
		}
		match, err := find(re, text)
		if match == nil {
			return nil, err
		}
		return match.Groups(nil), nil
	}
}

func regexMatches(text, pattern string, ignoreCase, multiline bool) (bool, error) {
	re, err := compile(pattern, ignoreCase, multiline)
	if err != nil {
		return false, err
	}
	return re.Matches(text)
}

func regexReplace(c *jinja.Context, text, pattern, replacement string, ignoreCase, multiline bool) (string, error) {
	re, err := compile(pattern, ignoreCase, multiline)
	if err != nil {
		return "", err
	}
	// The result can be as long as the two lengths multiplied. If that is large, count before making it.
	if len(text)*len(replacement) > 1<<20 {
		_, matches, err := re.Sub(text, "", 0)
		if err == nil {
			err = c.ReserveText(matches*len(replacement) + strings.Count(replacement, `\`)*len(text))
		}
		if err != nil {
			return "", err
		}
	}
	replaced, _, err := re.Sub(text, replacement, 0)
	return replaced, err
}
