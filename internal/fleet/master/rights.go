package master

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master/access"
	"github.com/brine-fleet/brine/internal/fleet/master/acl"
	"github.com/brine-fleet/brine/internal/fleet/master/audit"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// A DeniedError refuses what a user's rules do not allow. It tells only what the user had said.
type DeniedError struct{ User, What, Advice string }

func (e *DeniedError) Error() string { return "permission denied: " + e.User + " may not " + e.What }

// Hint returns what to do about it.
func (e *DeniedError) Hint() string { return e.Advice }

// A NoSuchJobError is also what a user gets for a job that they may not see.
type NoSuchJobError struct{ JID string }

func (e *NoSuchJobError) Error() string { return fmt.Sprintf("no job has the jid %q", e.JID) }

// A RequestError is a request that is wrong in itself.
type RequestError struct{ error }

func (e *RequestError) Unwrap() error { return e.error }

func (m *Master) openAccess(policies *access.Policies) (err error) {
	m.Access, err = access.Open(policies, m.store.Tokens(), m.signature, m.Audit.Add)
	return err
}

// signature is an acl.Signatures. It knows the built-in functions.
func (m *Master) signature(client, function string) []fn.Param {
	if registry := map[string]*fn.Registry{"": m.parts.Modules, acl.Runner: m.parts.Runners, acl.Wheel: m.parts.Wheel}[client]; registry != nil {
		if f, err := registry.Find(function); err == nil {
			return f.Params()
		}
	}
	return nil
}

func (m *Master) sweepTokens(ctx context.Context) {
	if err := m.Access.Sweep(ctx); err != nil && ctx.Err() == nil && !m.member.lacksQuorum() {
		m.log.Warn("expired tokens could not be removed", "error", err)
	}
}

// Deny enters a refusal in the audit record, and returns it. entry says what was asked for.
func (m *Master) Deny(u *access.User, entry *wire.AuditEntry, what, advice string) error {
	err := &DeniedError{User: u.Name, What: what, Advice: advice}
	entry.Kind, entry.User, entry.Detail = audit.Refusal, u.Name, err.Error()
	m.Audit.Add(entry)
	return err
}

// reachOf returns where a user may make calls of minions' functions.
func reachOf(u *access.User, calls []*wire.Call) acl.Reach {
	asked := make([]acl.Call, len(calls))
	for i, call := range calls {
		args, err := call.Args()
		if err != nil {
			return acl.Reach{}
		}
		asked[i] = acl.Call{Function: call.GetFunction(), Args: args}
	}
	return u.Reach(asked...)
}

// authorizeCall refuses a runner or a wheel function that the asker may not call. Otherwise it returns
// the asker as that function is to see them.
func (m *Master) authorizeCall(asker Asker, client Client, name string, args fn.Args) (Asker, error) {
	if u := asker.Limited; u != nil && !u.Reach(acl.Call{Client: string(client), Function: name, Args: args}).Everywhere() {
		entry := &wire.AuditEntry{}
		if call, err := wire.NewCall(string(client)+"."+name, args); err == nil {
			entry.Calls = []*wire.Call{call}
		}
		return asker, m.Deny(u, entry, fmt.Sprintf("make this call of the %s function %s", client, wire.Clip(name, wire.MaxName)), "")
	}
	asker.within = string(client) + "." + name
	return asker, nil
}

// takesCensus reports whether the asker is in a function whose very purpose is to list the fleet.
func (a Asker) takesCensus() bool {
	return strings.HasPrefix(a.within, "runner.manage.") || strings.HasPrefix(a.within, "wheel.")
}

// sight returns the minions that a limited asker's targets can select.
func (a Asker) sight() acl.Reach {
	switch a.within {
	case "runner.cache.grains":
		return a.Limited.Plain("", "grains.items")
	case "runner.cache.pillar":
		return a.Limited.Plain("", "pillar.items")
	case "runner.cache.mine", "runner.mine.get":
		return a.Limited.Plain("", "mine.get")
	case "runner.cache.clear_grains", "runner.cache.clear_pillar", "runner.cache.clear_mine", "runner.cache.clear_all":
		return a.Limited.Trusted()
	}
	return a.Limited.Anything()
}

const narrowedNotice = "only the minions that your rules cover are looked at"

// A limitation is what a user's rules have done to a resolution.
type limitation struct {
	asker    Asker
	withheld []string // ids that the target selects, and that the user may not see
	probes   bool     // whether it selects those would tell of their facts, piece by piece
}

// factsOf returns what is known of any id. Below a syndic, and without a key, that is the id alone.
func (r *Resolution) factsOf(id string) target.Facts {
	minion := r.Roster.Get(id)
	if r.below != nil {
		minion = pick(id, r.Roster, r.below)
	}
	if minion == nil {
		return target.Facts{ID: id}
	}
	return minion.Facts
}

// anyMinion reports whether something holds for a minion of the whole fleet.
func (r *Resolution) anyMinion(holds func(target.Facts) bool) bool {
	return slices.ContainsFunc(r.Roster.Facts, holds) || (r.below != nil && slices.ContainsFunc(r.below.Facts, holds))
}

// limit takes out of a resolution whatever its asker may not see. Sending a job to it is then
// refused if that was a minion that matched, so a job is never narrowed.
func (m *Master) limit(asker Asker, r *Resolution) error {
	u := asker.Limited
	if u == nil {
		return nil
	}
	r.limited = &limitation{asker: asker}
	if strings.HasPrefix(asker.within, "runner.state.") { // An orchestration's targets are its author's, and it must not see half a fleet.
		return nil
	}
	sight := asker.sight()
	sees := sight.On(r.groups)
	own := ownTarget(u, r)
	if own != nil {
		hangsOn := func(facts target.Facts) bool { return r.Target.Match(facts) == target.Unknown }
		if own.ReadsPillar() {
			reads := u.Plain("", "pillar.items").On(r.groups)
			if r.anyMinion(func(f target.Facts) bool {
				return sees(f) && !reads(f) && hangsOn(target.Facts{ID: f.ID, Grains: f.Grains})
			}) {
				return m.Deny(u, &wire.AuditEntry{Target: wire.NewTarget(r.Spec)}, "target by pillar that they may not read", "that takes the right to run pillar.items")
			}
		}
		r.limited.probes = (own.ReadsPillar() || own.HasGrainPattern()) && !sight.Everywhere() &&
			r.anyMinion(func(f target.Facts) bool { return !sees(f) && hangsOn(target.Facts{ID: f.ID}) })
	}
	if !sight.Everywhere() && (!asker.takesCensus() || own != nil) {
		r.limited.withheld = r.narrow(sees)
		r.Notices = append(r.Notices, narrowedNotice)
	}
	return nil
}

// ownTarget returns the part of a target that its user made up, or nil if that reads no facts.
// Nodegroups and the targets of rules are an operator's.
func ownTarget(u *access.User, r *Resolution) *target.Target {
	readsFacts := func(t *target.Target) bool { return t.ReadsGrains() || t.ReadsPillar() }
	if !readsFacts(r.Target) {
		return nil
	}
	prefix, known := map[string]string{"compound": "", "grain": "G@", "grain_pcre": "P@", "pillar": "I@", "pillar_pcre": "J@"}[r.Spec.Type]
	if known && (r.Spec.Delimiter == "" || r.Spec.Delimiter == ":") && u.HasTarget(prefix+r.Spec.Expr) {
		return nil
	} else if own, err := target.Parse(r.Spec, blankGroups(r.groups)); err != nil {
		return r.Target
	} else if readsFacts(own) {
		return own
	}
	return nil
}

func blankGroups(groups *data.Map) *data.Map {
	blank := &data.Map{}
	for name := range groups.All() {
		blank.Set(name, "*")
	}
	return blank
}

// narrow keeps only some minions, and returns the other ids that the target selects or lists.
func (r *Resolution) narrow(sees func(target.Facts) bool) (withheld []string) {
	hidden := func(id string) bool { return !sees(r.factsOf(id)) }
	withheld = slices.DeleteFunc(slices.Concat(r.Match, r.NoSuch), func(id string) bool { return !hidden(id) })
	noSuch := slices.DeleteFunc(slices.Clone(r.NoSuch), hidden)
	if len(withheld) > 0 {
		r.keep(func(minion *roster.Minion) bool { return sees(minion.Facts) })
	}
	r.NoSuch, r.Unknown = noSuch, slices.DeleteFunc(slices.Clone(r.Unknown), hidden)
	r.Syndics = slices.DeleteFunc(r.Syndics, func(s *wire.Member) bool { return hidden(s.GetId()) })
	if r.Notices = nil; len(r.Unknown) > 0 { // The others may name anyone.
		r.Notices = []string{target.UnknownNotice(r.Unknown)}
	}
	return withheld
}

// authorize refuses calls unless the asker may make each of them on every minion that the target selects.
func (m *Master) authorize(r *Resolution, calls []*wire.Call) error {
	l := r.limited
	if l == nil || (l.asker.takesCensus() && len(calls) == 1 && calls[0].GetFunction() == "test.ping") {
		return nil
	}
	u := l.asker.Limited
	reach := reachOf(u, calls)
	if reach.Everywhere() {
		return nil
	}
	may := reach.On(r.groups)
	ids := slices.Concat(r.Match, r.NoSuch)
	allowed := !l.probes && len(l.withheld) == 0 && !slices.ContainsFunc(ids, func(id string) bool { return !may(r.factsOf(id)) })
	if len(ids) == 0 { // Were this allowed, a refusal would prove that someone matches.
		allowed = allowed && (may(target.Facts{ID: r.Spec.Expr}) || (r.Spec.Type == "compound" && u.HasTarget(r.Spec.Expr) && !reach.Nowhere()))
	}
	if allowed {
		r.narrow(u.Anything().On(r.groups))
		return nil
	}
	advice := "a job is allowed whole or not at all; --preview-target lists the minions that your rules cover"
	if reach.Nowhere() {
		advice = "no rule allows the function with these arguments, or what they would have it run; or the blacklist has it"
	} else if l.probes {
		advice = "a target with pillar, or with a pattern for a grain, must rule out by id the minions that your rules do not cover"
	}
	entry := &wire.AuditEntry{Calls: calls, Target: wire.NewTarget(r.Spec), Minions: slices.Sorted(slices.Values(append(ids, l.withheld...)))}
	return m.Deny(u, entry, "make this call of "+functionNames(calls)+" on this target", advice)
}

func functionNames(calls []*wire.Call) string {
	names := make([]string, len(calls))
	for i, call := range calls {
		names[i] = call.GetFunction()
	}
	return wire.Clip(strings.Join(names, ","), wire.MaxName)
}

// limitExplanations drops those of minions that the asker may not see, and takes the facts out of
// those whose facts the asker may not read.
func (r *Resolution) limitExplanations(all []*wire.Explanation) []*wire.Explanation {
	if r.limited == nil {
		return all
	}
	u := r.limited.asker.Limited
	sees, grains, pillar := u.Anything().On(r.groups), u.Plain("", "grains.items").On(r.groups), u.Plain("", "pillar.items").On(r.groups)
	all = slices.DeleteFunc(all, func(e *wire.Explanation) bool { return !sees(r.factsOf(e.GetId())) })
	for i, e := range all {
		if facts := r.factsOf(e.GetId()); (r.Target.ReadsGrains() && !grains(facts)) || (r.Target.ReadsPillar() && !pillar(facts)) {
			byID, _ := Explain(r.Target, []target.Facts{{ID: facts.ID}}, facts.ID) // With no facts in it, it can be packed.
			all[i] = byID[0]
			all[i].Text += "\nThis is by its id alone, since your rules do not let you read its facts."
		}
	}
	return all
}
