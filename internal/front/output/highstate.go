package output

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// StateOptions shape the highstate format. The zero value prints everything in full.
type StateOptions struct {
	Mode           string // full, terse, mixed, changes or filter; with _id, a state goes by its ID instead of its name
	Quiet          bool   // leave out the states that succeeded without changes
	NoProfile      bool   // leave out times
	Tabular        bool   // line terse states up in columns
	Percent        bool   // add the shares that succeeded and failed
	Exclude, Terse string // in the filter mode, the results to leave out and to shorten, such as "True,None"
}

// Check refuses a mode that does not exist.
func (o StateOptions) Check() error {
	if !slices.Contains([]string{"", "full", "terse", "mixed", "changes", "filter"}, strings.TrimSuffix(o.Mode, "_id")) {
		return fmt.Errorf("unknown state output %q; want full, terse, mixed, changes or filter, perhaps with _id", o.Mode)
	}
	return nil
}

// detailIndent is where the values of a state's block start.
const detailIndent = 14

// highstate prints the state runs of some minions, and anything else as nested does.
func (p *page) highstate(v data.Value) error {
	hosts, isMap := orchestrated(v).(*data.Map)
	if !isMap {
		return p.nested(v)
	}
	for host, result := range hosts.All() {
		var err error
		if call, _ := result.(*data.Map); call.Has("fun_args") && call.Has("return") { // An orchestration that was looked up.
			err = p.highstate(call.Value("return"))
		} else {
			_, err = p.host(data.Str(host), result, 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// orchestrated returns the run that an orchestration's result wraps, or else v.
func orchestrated(v data.Value) data.Value {
	if m, _ := v.(*data.Map); m.Value("outputter") == "highstate" && m.Has("data") {
		return m.Value("data")
	}
	return v
}

// A stateResult is one state of a run.
type stateResult struct {
	module, id, name, function string
	*data.Map
}

// statesIn returns the states of a run in their order, and whether v is a run.
func statesIn(v data.Value) (states []stateResult, ok bool) {
	run, ok := v.(*data.Map)
	for tag, value := range run.All() {
		parts := strings.Split(data.Str(tag), "_|-")
		result, _ := value.(*data.Map)
		if len(parts) < 4 || !result.Has("result") {
			return nil, false
		}
		states = append(states, stateResult{parts[0], parts[1], strings.Join(parts[2:len(parts)-1], "_|-"), parts[len(parts)-1], result})
	}
	slices.SortStableFunc(states, func(a, b stateResult) int { return cmp.Compare(a.number("__run_num__"), b.number("__run_num__")) })
	return states, ok
}

func (s stateResult) number(key string) float64 {
	n, _ := data.Number(s.Value(key))
	return n
}

func (s stateResult) text(key string) string { return Text(data.Str(s.Value(key))) }

func (s stateResult) pending() bool { return s.Value("result") == nil }
func (s stateResult) failed() bool  { return !s.pending() && !data.Truthy(s.Value("result")) }

// host prints one minion's run, and reports whether it changed anything.
func (p *page) host(name string, v data.Value, depth int) (changed bool, err error) {
	if depth > data.MaxDepth {
		return false, data.ErrTooDeep
	}
	states, isRun := statesIn(v)
	faults, isList := data.Items(v)
	switch {
	case isList && p.failed:
		p.line(0, boldRed, Text(name), ":")
		p.line(4, boldRed, "Data failed to compile:")
		for _, fault := range faults {
			p.line(0, boldRed, "----------\n    ", indented(data.Str(fault), 4))
		}
		return false, nil
	case !isRun:
		return false, p.nested(data.MapOf(name, v))
	}

	color := green
	if slices.ContainsFunc(states, stateResult.failed) {
		color = red
	} else if slices.ContainsFunc(states, stateResult.pending) {
		color = boldYellow
	}
	p.line(0, color, Text(name), ":")
	return p.run(Text(name), states, depth)
}

func (p *page) run(name string, states []stateResult, depth int) (changed bool, err error) {
	var sum summary
	for _, s := range states {
		changed, inFull, err := p.state(s, depth)
		if err != nil {
			return false, err
		}
		sum.add(s, changed)
		if inFull && s.Has("warnings") { // As in Salt, the others do not count.
			sum.warned++
		}
	}
	p.summary(name, sum)
	return sum.changed > 0, nil
}

// indented makes text safe, and indents all its lines but the first.
func indented(text string, width int) string {
	return strings.ReplaceAll(Lines(text), "\n", "\n"+strings.Repeat(" ", width))
}

func (p *page) state(s stateResult, depth int) (changed, inFull bool, err error) {
	changes := page{Options: p.Options}
	if changed, err = changes.changes(s.Value("changes"), depth); err != nil {
		return false, false, err
	}
	color := green
	switch {
	case s.failed():
		color = red
	case s.pending():
		color = boldYellow
	case changed:
		color = cyan
	}
	clean := color == green
	mode, byID := strings.CutSuffix(p.States.Mode, "_id")
	if byID {
		s.name = s.id
	}
	switch result := s.text("result"); {
	case clean && p.States.Quiet:
	case mode == "terse", mode == "mixed" && !s.failed(), mode == "changes" && clean, mode == "filter" && strings.Contains(p.States.Terse, result):
		p.terseState(s, color)
	case mode != "filter" || !strings.Contains(p.States.Exclude, result):
		p.fullState(s, color, strings.TrimSuffix(string(changes.buf), "\n"))
		inFull = true
	}
	return changed, inFull, nil
}

// changes prints what follows the label Changes. Those of an orchestration are whole runs.
func (p *page) changes(v data.Value, depth int) (changed bool, err error) {
	if !data.Truthy(v) {
		return false, nil
	}
	p.write("\n")
	m, _ := v.(*data.Map)
	runs, _ := m.Value("ret").(*data.Map)
	if runs == nil || m.Value("out") != "highstate" {
		return true, p.tree(v, detailIndent, "", depth)
	}
	inner := page{Options: p.Options, failed: true}
	for host, run := range runs.All() {
		some, err := inner.host(data.Str(host), run, depth+1)
		if changed = changed || some; err != nil {
			return false, err
		}
	}
	for line := range strings.Lines(string(inner.buf)) {
		p.indent(detailIndent)
		p.write(line)
	}
	return changed, nil
}

func (p *page) fullState(s stateResult, color, changes string) {
	p.line(0, color, "----------")
	p.line(4, color, "      ID: ", indented(s.id, detailIndent))
	p.line(4, color, "Function: ", Text(s.module), ".", Text(s.function))
	if s.name != s.id {
		p.line(4, color, "    Name: ", Lines(s.name))
	}
	p.line(4, color, "  Result: ", s.text("result"))
	p.line(4, color, " Comment: ", indented(strings.TrimSpace(data.Str(s.Value("comment"))), detailIndent))
	if !p.States.NoProfile && s.Has("start_time") {
		p.line(4, color, " Started: ", s.text("start_time"))
		p.line(4, color, "Duration: ", s.text("duration"), " ms")
	}
	p.line(0, color, "     Changes:   ", changes)
	if s.Has("warnings") {
		p.line(3, boldRed, " Warnings: ", indented(s.warnings(), detailIndent))
	}
}

func (s stateResult) warnings() string {
	items, _ := data.Items(s.Value("warnings"))
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = data.Str(item)
	}
	return strings.Join(lines, "\n")
}

func (p *page) terseState(s stateResult, color string) {
	result := "Clean"
	switch {
	case s.failed():
		result = "Failed"
	case s.pending():
		result = "Differs"
	case data.Truthy(s.Value("changes")):
		result = "Changed"
	}
	if s.Has("warnings") {
		p.line(0, boldRed, "Warnings:\n", Lines(s.warnings()))
	}
	timed, times := !p.States.NoProfile && s.Has("start_time"), ""
	if p.States.Tabular {
		if timed {
			times = fmt.Sprintf("%s [%7s ms] ", s.text("start_time"), s.text("duration"))
		}
		p.line(0, color, times, fmt.Sprintf("%10s.%-10s %-7s   Name: %s", Text(s.module), Text(s.function), result, Lines(s.name)))
		return
	}
	if timed {
		times = " - Started: " + s.text("start_time") + " - Duration: " + s.text("duration") + " ms"
	}
	p.line(1, color, " Name: ", Lines(s.name), " - Function: ", Text(s.module), ".", Text(s.function), " - Result: ", result, times)
}
