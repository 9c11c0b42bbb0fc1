package cmdstate

import (
	"errors"
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// statefulness reads the stateful argument. testLine is what test mode runs, if anything.
func (a commonArgs) statefulness() (stateful bool, testLine string) {
	items, _ := data.Items(a.Stateful)
	if len(items) == 0 {
		return a.Stateful == true, ""
	}
	if first, ok := items[0].(*data.Map); ok && first.Value("test_name") != nil {
		testLine = data.Str(first.Value("test_name"))
	}
	return true, testLine
}

// interpret replaces the result of a stateful command with what its output says.
func interpret(r *state.Result) error {
	ran := r.Changes
	stdout := data.Str(ran.Value("stdout"))
	r.Changes, r.Comment = &data.Map{}, ""
	if stdout == "" {
		r.Comment = data.Str(ran.Value("stderr"))
		return nil
	}
	said, before, err := parseVerdict(stdout)
	if errors.Is(err, errNoVerdict) {
		r.Changes = ran
	}
	if err != nil {
		return err
	}
	if comment, ok := said.Get("comment"); ok {
		r.Comment = data.Str(comment)
		said.Delete("comment")
	}
	changed, given := said.Get("changed")
	if !given {
		return nil
	}
	switch strings.ToLower(data.Str(changed)) {
	case "false", "no", "0":
		return nil
	case "true", "yes", "1":
		for key, value := range ran.All() {
			if !said.Has(key) {
				said.Set(key, value)
			}
		}
		said.Set("stdout", before)
		r.Changes = said
		return nil
	}
	return fmt.Errorf("Failed parsing boolean value: %s", data.Str(changed))
}

var errNoVerdict = errors.New("Failed parsing script output! Stdout must be JSON or a line of name=value pairs.")

// parseVerdict reads output that is a JSON object, or ends in a line of name=value pairs.
// before is the output that precedes them.
func parseVerdict(stdout string) (said *data.Map, before string, err error) {
	if value, err := data.ParseJSON([]byte(stdout)); err == nil {
		if object, ok := value.(*data.Map); ok {
			return object, "", nil
		}
		return nil, "", errors.New("script JSON output must be a JSON object (e.g., {})!")
	}
	last := strings.TrimRightFunc(stdout, data.IsSpace)
	if i := strings.LastIndexByte(last, '\n'); i >= 0 {
		before, last = last[:i], last[i+1:]
	}
	words, err := process.SplitWords(last)
	if err != nil {
		return nil, "", errNoVerdict
	}
	said = &data.Map{}
	for _, word := range words {
		name, value, ok := strings.Cut(word, "=")
		if !ok {
			return nil, "", errNoVerdict
		}
		said.Set(name, value)
	}
	return said, before, nil
}
