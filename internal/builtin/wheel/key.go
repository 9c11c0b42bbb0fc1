package wheel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/master/keys"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

const (
	accepted = wire.KeyState_KEY_ACCEPTED
	pending  = wire.KeyState_KEY_PENDING
	rejected = wire.KeyState_KEY_REJECTED
	denied   = wire.KeyState_KEY_DENIED
)

func registerKeys(r *fn.Registry) {
	add(r, "key.list_all", "List every key, by its state.", listAll)
	add(r, "key.list", "List the keys in one state.", list)
	add(r, "key.name_match", "List the keys that fit.", show(nil))
	add(r, "key.print", "Return the public keys that fit.", show(link.PublicPEM))
	add(r, "key.finger", "Return the fingerprints of the keys that fit.", finger)
	add(r, "key.finger_master", "Return the fingerprint of the master's key.", func(_ context.Context, m *master.Master, a hashArg) (data.Value, error) {
		sections := &data.Map{}
		keys.AddOwn(sections, "*.pub", "", m.Identity.Public(), m.Identity.Claim().SaltKey())
		return sections, a.check()
	})
	add(r, "key.master_key_str", "Return the master's public key.", func(_ context.Context, m *master.Master, _ struct{}) (data.Value, error) {
		return data.MapOf("local", data.MapOf("master.pub", link.PublicPEM(m.Identity.Public()))), nil
	})
	add(r, "key.gen_accept", "Accept a new key for a minion that has yet to ask. Return an empty map if it has an accepted one.", genAccept)
	add(r, "key.retire", "End the Salt keys of the converted minions that fit, and return those minions.", retire)
	for suffix, which := range map[string]string{"": "that fit.", "_dict": "of a map such as key.list_all returns."} {
		add(r, "key.accept"+suffix, "Accept the unaccepted keys "+which, accept)
		add(r, "key.reject"+suffix, "Reject the unaccepted keys "+which, reject)
		add(r, "key.delete"+suffix, "Delete the keys "+which, remove)
	}
}

type matchArg struct {
	Match data.Value `arg:"match,required" doc:"globs of ids, with commas or in a list; or a map from states, such as minions_pre, to ids"`
}

// fitter returns what tells whether a key is meant.
func (a matchArg) fitter() (func(*wire.Key) bool, error) {
	if bySection, isMap := a.Match.(*data.Map); isMap {
		return listedIn(bySection)
	}
	if globs, isList := data.Items(a.Match); isList {
		return func(key *wire.Key) bool {
			return slices.ContainsFunc(globs, func(each data.Value) bool { return glob.Match(data.Str(each), key.GetId()) })
		}, nil
	}
	if a.Match == nil {
		return nil, errors.New("match: got None, want a glob of ids")
	}
	fits := keys.Fitter(data.Str(a.Match))
	return func(key *wire.Key) bool { return fits(key.GetId()) }, nil
}

func listedIn(bySection *data.Map) (func(*wire.Key) bool, error) {
	listed, unknown := map[wire.KeyState]map[string]bool{}, bySection.Copy()
	unknown.Delete("local")
	for _, section := range keys.Sections {
		given := bySection.Value(section.Name)
		ids, isList := data.Items(given)
		if unknown.Delete(section.Name) && !isList {
			return nil, fmt.Errorf("match: %s: got %s, want a list of ids", section.Name, data.TypeName(given))
		}
		listed[section.State] = map[string]bool{}
		for _, id := range ids {
			listed[section.State][data.Str(id)] = true
		}
	}
	if unknown.Len() > 0 {
		return nil, fmt.Errorf("match: %s is not a state of keys; want minions, minions_pre, minions_rejected or minions_denied", data.Repr(unknown.Keys()[0]))
	}
	return func(key *wire.Key) bool { return listed[key.GetState()][key.GetId()] }, nil
}

func (a matchArg) find(ctx context.Context, m *master.Master) ([]*wire.Key, error) {
	fits, err := a.fitter()
	if err != nil {
		return nil, err
	}
	all, err := m.ListKeys(ctx)
	return slices.DeleteFunc(all, func(key *wire.Key) bool { return !fits(key) }), err
}

func listAll(ctx context.Context, m *master.Master, _ struct{}) (data.Value, error) {
	all, err := m.ListKeys(ctx)
	sections := keys.BySection(all, []wire.KeyState{accepted, pending, rejected, denied}, nil)
	sections.Set("local", data.ListOf("master.pem", "master.pub"))
	return sections, err
}

type listArgs struct {
	Match string `arg:"match,required" doc:"accepted, unaccepted, rejected, denied or all"`
}

func list(ctx context.Context, m *master.Master, a listArgs) (data.Value, error) {
	states, err := keys.StatesNamed(a.Match)
	if err != nil {
		return nil, err
	} else if len(states) > 1 {
		return listAll(ctx, m, struct{}{})
	}
	all, err := m.ListKeys(ctx)
	return keys.BySection(slices.DeleteFunc(all, func(key *wire.Key) bool { return key.GetState() != states[0] }), states, nil), err
}

func show(detail func(public []byte) string) func(context.Context, *master.Master, matchArg) (data.Value, error) {
	return func(ctx context.Context, m *master.Master, a matchArg) (data.Value, error) {
		found, err := a.find(ctx, m)
		return keys.BySection(found, nil, detail), err
	}
}

type hashArg struct {
	HashType string `arg:"hash_type" default:"sha256" doc:"only sha256"`
}

func (a hashArg) check() error {
	if !strings.EqualFold(a.HashType, "sha256") {
		return fmt.Errorf("hash_type: got %q, but fingerprints are always sha256", a.HashType)
	}
	return nil
}

type fingerArgs struct {
	matchArg
	hashArg
}

func finger(ctx context.Context, m *master.Master, a fingerArgs) (data.Value, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	found, err := a.find(ctx, m)
	sections := keys.BySection(found, nil, link.Fingerprint)
	if globs, isText := a.Match.(string); isText {
		keys.AddOwn(sections, globs, m.Identity.PrivateFingerprint(), m.Identity.Public(), m.Identity.Claim().SaltKey())
	}
	return sections, err
}

// move changes the keys that fit and are in one of the states that from picks. It returns those
// that fit and are in the new state afterwards, so a second call gives the same answer.
func (a matchArg) move(ctx context.Context, m *master.Master, to wire.KeyState, from map[wire.KeyState]bool) (data.Value, error) {
	found, err := a.find(ctx, m)
	if err != nil {
		return nil, err
	}
	var there, movable []*wire.Key
	for _, key := range found {
		if key.GetState() == to {
			there = append(there, key)
		} else if from[key.GetState()] {
			movable = append(movable, key)
		}
	}
	changed, err := m.ChangeKeys(movable, to, master.AskerOf(ctx).User)
	for _, key := range changed {
		there = append(there, &wire.Key{Id: key.GetId(), State: to})
	}
	slices.SortFunc(there, func(a, b *wire.Key) int { return strings.Compare(a.GetId(), b.GetId()) })
	return keys.BySection(there, nil, nil), err
}

func retire(ctx context.Context, m *master.Master, a matchArg) (data.Value, error) {
	found, err := a.find(ctx, m)
	if err != nil {
		return nil, err
	}
	changed, err := m.ChangeKeys(found, wire.KeyState_KEY_RETIRED, master.AskerOf(ctx).User)
	return keys.BySection(changed, nil, nil), err
}

type acceptArgs struct {
	matchArg
	Rejected bool `arg:"include_rejected" doc:"rejected keys too"`
	Denied   bool `arg:"include_denied" doc:"denied keys too"`
}

func accept(ctx context.Context, m *master.Master, a acceptArgs) (data.Value, error) {
	return a.move(ctx, m, accepted, map[wire.KeyState]bool{pending: true, rejected: a.Rejected, denied: a.Denied})
}

type rejectArgs struct {
	matchArg
	Accepted bool `arg:"include_accepted" doc:"accepted keys too"`
	Denied   bool `arg:"include_denied" doc:"denied keys too"`
}

func reject(ctx context.Context, m *master.Master, a rejectArgs) (data.Value, error) {
	return a.move(ctx, m, rejected, map[wire.KeyState]bool{pending: true, accepted: a.Accepted, denied: a.Denied})
}

func remove(ctx context.Context, m *master.Master, a matchArg) (data.Value, error) {
	return a.move(ctx, m, wire.KeyState_KEY_ABSENT, map[wire.KeyState]bool{accepted: true, pending: true, rejected: true, denied: true})
}
