package reactor

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/render"
	"github.com/brine-fleet/brine/internal/engine/sls"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

// The kinds of reaction.
const (
	Local  = "local"
	Runner = "runner"
	Wheel  = "wheel"
)

// A Reaction is one thing to do about an event.
type Reaction struct {
	File, ID string
	Kind     string
	Function string
	Args     fn.Args
	Request  *wire.JobRequest // for a local one; it lacks the call

	label string // the ID without what was printed into it, for the log
	key   uint64 // the same whenever the event is rendered again
}

// A reader turns one rendered file into reactions. It decides on the document's shape while that
// still holds stand-ins, so nothing that the template printed has a say in it.
type reader struct {
	seals    *render.Seals
	file     string
	about    string // the id that the event is about, if any
	warnings []string
}

// read returns all of a file's reactions, or none: half of them might do harm.
func (r *reader) read(rendered data.Value) (reactions []Reaction, err error) {
	declared, isMap := rendered.(*data.Map)
	if !isMap && data.Truthy(rendered) {
		return nil, r.misshapen("the file", rendered, "a map from IDs to reactions")
	}
	for id, body := range declared.All() {
		if err := r.checkShape(data.Str(id), body); err != nil {
			return nil, err
		}
	}
	high, err := sls.Declared(declared)
	var chunks []*sls.Chunk
	if err == nil {
		high.Number()
		chunks, err = high.Chunks()
	}
	if err != nil {
		return nil, errors.New(strings.NewReplacer("<data>: ", "", " in SLS ''", "").Replace(err.Error()))
	}
	sum := sha256.Sum256([]byte(r.file))
	fileKey := binary.BigEndian.Uint64(sum[:])
	for i, c := range chunks {
		reaction, err := r.reaction(c)
		if err != nil {
			return nil, fmt.Errorf("reaction '%s': %w", c.ID, err)
		}
		reaction.key = fileKey + uint64(i)
		reactions = append(reactions, reaction)
	}
	return reactions, nil
}

func (r *reader) misshapen(what string, v data.Value, want string) error {
	if text, _ := v.(string); r.seals.Holds(text) {
		return fmt.Errorf("%s is printed by {{ }}, which gives one value and never structure; write %s in the file itself", what, want)
	}
	return fmt.Errorf("%s is a %s, want %s", what, data.TypeName(v), want)
}

// checkShape refuses what the compiler of states would pass over, or would take a printed value for.
func (r *reader) checkShape(id string, body data.Value) error {
	if id == "include" || id == "extend" || id == "exclude" {
		return fmt.Errorf("a reactor file cannot have %s; list each file in the reactor setting, or use Jinja's include", id)
	}
	if text, _ := body.(string); r.seals.Holds(text) {
		return r.misshapen("reaction '"+id+"'", body, "its function and arguments")
	}
	declarations, _ := body.(*data.Map)
	for _, declaration := range declarations.All() {
		items, _ := data.Items(declaration)
		for _, item := range items {
			arguments, isMap := item.(*data.Map)
			if text, isText := item.(string); (!isMap && !isText) || r.seals.Holds(text) {
				return r.misshapen("an argument of reaction '"+id+"'", item, "'name: value'")
			}
			if slices.ContainsFunc(arguments.Keys(), func(key data.Value) bool { return r.seals.Holds(data.Str(key)) }) {
				return fmt.Errorf("reaction '%s' has a key that is printed by {{ }}; only those under args or kwarg may be", id)
			}
		}
	}
	return nil
}

func (r *reader) reaction(c *sls.Chunk) (Reaction, error) {
	reaction := Reaction{File: r.file, ID: r.seals.Open(c.ID), label: r.seals.Masked(c.ID), Kind: c.Module, Function: r.seals.Open(c.Function)}
	switch c.Module {
	case "cmd":
		reaction.Kind = Local
	case Local, Runner, Wheel:
	case "caller":
		return reaction, errors.New("a caller reaction runs on a minion's own reactor, and only masters have one; use local with a tgt, or runner.salt.cmd to run it on the master")
	default:
		return reaction, fmt.Errorf("'%s' is no kind of reaction; start the function with local, runner or wheel", c.Module)
	}
	if c.Function == sls.NoFunction {
		return reaction, fmt.Errorf("it names no function; write it as %s.MODULE.FUNCTION", c.Module)
	}
	rest := &data.Map{}
	for key, value := range c.Low.All() {
		switch name := data.Str(key); {
		case name == "name" && value == c.ID, name == "state", name == "fun", name == "order", strings.HasPrefix(name, "__"):
		case sls.TiesStates(name) || (state.IsGlobal(name) && name != "saltenv" && name != "failhard"):
			r.warn(c, name+" is for states, and was ignored; to order steps, start an orchestration")
		default:
			rest.Set(name, value)
		}
	}
	var err error
	if reaction.Args, err = r.arguments(c, rest); err != nil {
		return reaction, err
	}
	if reaction.Kind == Local {
		reaction.Request, err = r.request(c, rest)
		return reaction, err
	}
	filled, err := r.seals.Fill(rest) // In the old form, they stand beside arg and kwarg.
	if err != nil {
		return reaction, err
	}
	reaction.Args.Keyword.Update(filled.(*data.Map))
	if match := reaction.Args.Keyword.Value("match"); reaction.Kind == Wheel && r.isSubject(match) {
		reaction.Args.Keyword.Set("match", data.ListOf(glob.Escape(r.about)))
	}
	return reaction, nil
}

func (r *reader) warn(c *sls.Chunk, warning string) {
	r.warnings = append(r.warnings, r.seals.Masked(fmt.Sprintf("reaction '%s': %s", c.ID, warning)))
}

// isSubject reports whether v is the id that the event is about. That is then meant letter for
// letter, or a minion called * would stand for the whole fleet.
func (r *reader) isSubject(v data.Value) bool {
	return r.about != "" && v != nil && data.Str(v) == r.about
}
