package fn

import (
	"slices"
	"strings"
	"unicode"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

// ParseWords turns the words after a function's name into its arguments, as Salt does.
// A word such as name=value is a keyword argument, and the last of a name wins. Each value is
// typed by yaml.Argument, except those of the keywords in noParse.
func ParseWords(words []string, noParse []string) Args {
	args := Args{Keyword: &data.Map{}}
	for _, word := range words {
		switch name, value, isKeyword := CutKeyword(word); {
		case !isKeyword:
			args.addTyped(yaml.Argument(word))
		case slices.Contains(noParse, name):
			args.Keyword.Set(name, value)
		default:
			args.Keyword.Set(name, yaml.Argument(value))
		}
	}
	return args
}

// ParseItems turns a list such as that of an orchestration's arg into arguments, as a Salt minion does.
// Text such as name=value is a keyword argument, and all else keeps its place and type.
func ParseItems(items []data.Value) Args {
	args := Args{Keyword: &data.Map{}}
	for _, item := range items {
		word, _ := item.(string)
		if name, value, isKeyword := CutKeyword(word); isKeyword {
			args.Keyword.Set(name, yaml.Argument(value))
		} else {
			args.addTyped(data.Clone(item))
		}
	}
	return args
}

// ListedArgs reads a list in which maps hold arguments by name, and other items go by position.
// Any other value but None stands for a list of one.
func ListedArgs(given data.Value) Args {
	items, isList := data.Items(given)
	if !isList && given != nil {
		items = []data.Value{given}
	}
	args := Args{Keyword: &data.Map{}}
	for _, item := range items {
		if named, ok := item.(*data.Map); ok {
			args.Keyword.Update(named)
		} else {
			args.Positional = append(args.Positional, item)
		}
	}
	return args
}

// addTyped adds a positional argument, or the keywords of a map that is marked with __kwarg__.
func (a *Args) addTyped(v data.Value) {
	if m, _ := v.(*data.Map); m.Value("__kwarg__") == true {
		m.Delete("__kwarg__")
		a.Keyword.Update(m)
		return
	}
	a.Positional = append(a.Positional, v)
}

// CutKeyword splits name=value. It takes neither a comparison, x==1, nor a script of several lines for a keyword.
// Like Salt, it drops one final line break.
func CutKeyword(word string) (name, value string, ok bool) {
	name, value, ok = strings.Cut(strings.TrimSuffix(word, "\n"), "=")
	return name, value, ok && isKeywordName(name) && !strings.HasPrefix(value, "=") && !strings.Contains(value, "\n")
}

func isKeywordName(name string) bool {
	for i, r := range name {
		inner := unicode.IsDigit(r) || r == '.' || r == '-'
		if (inner && i == 0) || (!inner && r != '_' && !unicode.IsLetter(r) && !unicode.IsNumber(r)) {
			return false
		}
	}
	return name != ""
}
