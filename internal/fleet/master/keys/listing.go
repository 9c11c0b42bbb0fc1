package keys

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

// Sections are the states of keys, with Salt's names for them in data and in sentences.
var Sections = []struct {
	State      wire.KeyState
	Name, Word string
}{
	{wire.KeyState_KEY_ACCEPTED, "minions", "accepted"},
	{wire.KeyState_KEY_PENDING, "minions_pre", "unaccepted"},
	{wire.KeyState_KEY_REJECTED, "minions_rejected", "rejected"},
	{wire.KeyState_KEY_DENIED, "minions_denied", "denied"},
}

// StatesNamed reads a state as Salt does, by its first letters.
func StatesNamed(name string) ([]wire.KeyState, error) {
	if name == "all" {
		return []wire.KeyState{wire.KeyState_KEY_ACCEPTED, wire.KeyState_KEY_PENDING, wire.KeyState_KEY_REJECTED, wire.KeyState_KEY_DENIED}, nil
	}
	for prefix, state := range map[string]wire.KeyState{
		"acc": wire.KeyState_KEY_ACCEPTED, "un": wire.KeyState_KEY_PENDING, "pre": wire.KeyState_KEY_PENDING,
		"rej": wire.KeyState_KEY_REJECTED, "den": wire.KeyState_KEY_DENIED,
	} {
		if strings.HasPrefix(name, prefix) {
			return []wire.KeyState{state}, nil
		}
	}
	return nil, fmt.Errorf("%q is not a state of keys: want accepted, unaccepted, rejected, denied or all", name)
}

// Fitter returns what tells whether an id fits one of some globs, which commas separate.
func Fitter(globs string) func(id string) bool {
	var patterns []glob.Pattern
	for pattern := range strings.SplitSeq(globs, ",") {
		patterns = append(patterns, glob.Compile(pattern))
	}
	return func(id string) bool {
		return id == globs || slices.ContainsFunc(patterns, func(p glob.Pattern) bool { return p.Match(id) })
	}
}

// BySection arranges keys as Salt does: in each section their ids, or with detail a map from id
// to that. The sections of always are there even when they are empty.
func BySection(keys []*wire.Key, always []wire.KeyState, detail func(public []byte) string) *data.Map {
	sections := &data.Map{}
	for _, section := range Sections {
		members := &data.Map{}
		for _, key := range keys {
			if key.GetState() == section.State && detail != nil {
				members.Set(key.GetId(), detail(key.GetPublic()))
			} else if key.GetState() == section.State {
				members.Set(key.GetId(), nil)
			}
		}
		switch {
		case members.Len() == 0 && !slices.Contains(always, section.State):
		case detail == nil:
			sections.Set(section.Name, data.ListOf(members.Keys()...))
		default:
			sections.Set(section.Name, members)
		}
	}
	return sections
}

// StockMasterName is what listings call Salt's master key.
const StockMasterName = "master_rsa.pub"

// AddOwn adds to sections those of the master's own fingerprints whose names fit some globs.
func AddOwn(sections *data.Map, globs, private string, public, stock []byte) {
	fits, own := Fitter(globs), &data.Map{}
	if fits("master.pem") {
		own.Set("master.pem", private)
	}
	if fits("master.pub") {
		own.Set("master.pub", link.Fingerprint(public))
	}
	if len(stock) > 0 && fits(StockMasterName) {
		own.Set(StockMasterName, link.Fingerprint(stock))
	}
	if own.Len() > 0 {
		sections.Set("local", own)
	}
}
