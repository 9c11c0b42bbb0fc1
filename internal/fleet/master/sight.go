package master

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/fleet/master/access"
	"github.com/brine-fleet/brine/internal/fleet/master/acl"
	"github.com/brine-fleet/brine/internal/fleet/master/roster"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// maxShownIDs is how many ids stand in for a target that a user may not see.
const maxShownIDs = 20

// A Sight is what one user may see of jobs and events: a job's part on a minion where they could have run
// it themselves. A nil Sight sees all. It holds the fleet as it was when it was made.
type Sight struct {
	master  *Master
	user    *access.User
	groups  *data.Map
	locate  func(id string) *roster.Minion
	trusted bool // with every function on every minion

	covered, owned func(target.Facts) bool // with some function, and with all
	jobs           map[string]*wire.JobRecord
}

// Sight returns what a user may see, or nil for one who is not limited.
func (m *Master) Sight(u *access.User) *Sight {
	if u == nil {
		return nil
	}
	s := &Sight{master: m, user: u, groups: m.Nodegroups(), locate: m.locator(), trusted: u.Trusted().Everywhere()}
	s.covered, s.owned = u.Anything().On(s.groups), u.Trusted().On(s.groups)
	return s
}

func (s *Sight) facts(id string) target.Facts {
	if minion := s.locate(id); minion != nil {
		return minion.Facts
	}
	return target.Facts{ID: id}
}

// Job returns as much of a job as may be seen, or nil. It does not change the record.
func (s *Sight) Job(record *wire.JobRecord) *wire.JobRecord {
	switch {
	case s == nil || record == nil:
		return record
	case record.GetRunner():
		if !s.seesCall(record.GetCalls()[0].GetFunction(), record.GetUser()) {
			return nil
		}
		return record
	case s.trusted:
		return record
	}
	reach := reachOf(s.user, record.GetCalls())
	if reach.Nowhere() && s.user.Trusted().Nowhere() {
		return nil
	}
	may, everywhere := reach.On(s.groups), reach.Everywhere()
	sees := func(id string) bool { return everywhere || may(s.facts(id)) || s.owned(s.facts(id)) }
	var ids []string
	var tags []uint64
	for i, id := range record.GetMinions() {
		if sees(id) {
			ids, tags = append(ids, id), append(tags, record.GetKeyTags()[i])
		}
	}
	noSuch := slices.DeleteFunc(slices.Clone(record.GetNoSuch()), func(id string) bool { return !sees(id) })
	if len(ids)+len(noSuch) == 0 {
		return nil
	}
	part := proto.CloneOf(record)
	part.Minions, part.KeyTags, part.NoSuch = ids, tags, noSuch
	// Someone else's target may name other minions, or quote their facts.
	byID := slices.Contains([]string{"", "glob", "pcre", "list"}, record.GetTarget().GetType())
	if (record.GetUser() != s.user.Name || !isWhole(record, part)) && (!byID || !everywhere) {
		if part.Target = (&wire.Target{Type: "list", Expr: strings.Join(ids, ",")}); len(ids) > maxShownIDs {
			part.Target.Expr = fmt.Sprintf("(%d minions)", len(ids))
		}
	}
	return part
}

func isWhole(record, part *wire.JobRecord) bool {
	return part != nil && len(part.GetMinions()) == len(record.GetMinions()) && len(part.GetNoSuch()) == len(record.GetNoSuch())
}

// seesCall reports whether a call of runner.NAME or wheel.NAME may be seen. Its result was cut to its
// own user's rights, so another sees it only if they have every right that it could have used.
func (s *Sight) seesCall(function, user string) bool {
	client, name, _ := strings.Cut(function, ".")
	if client != acl.Runner && client != acl.Wheel {
		return false
	} else if user == s.user.Name {
		return s.user.Names(client, name)
	}
	return s.trusted && s.user.NamesFreely(client, name)
}

// Shows reports whether a job, as a Sight has returned it, has an id.
func Shows(part *wire.JobRecord, id string) bool {
	_, found := slices.BinarySearch(part.GetMinions(), id)
	return found || slices.Contains(part.GetNoSuch(), id)
}

// Lookup returns a job and one outcome for each id that it targeted, as far as the asker may see them.
// The job is nil if there is none.
func (m *Master) Lookup(ctx context.Context, jid string) (*wire.JobRecord, []*wire.Outcome, error) {
	record, outcomes, err := m.lookup(ctx, jid)
	if u := AskerOf(ctx).Limited; u != nil {
		record = m.Sight(u).Job(record)
		outcomes = slices.DeleteFunc(outcomes, func(o *wire.Outcome) bool { return !Shows(record, o.GetId()) })
	}
	return record, outcomes, err
}

// AuthorizeWhole refuses to act on a job of which the asker could not have started every part.
func (m *Master) AuthorizeWhole(ctx context.Context, jid, verb string) error {
	u := AskerOf(ctx).Limited
	if u == nil {
		return nil
	}
	record, err := m.Jobs.Recorded(jid)
	if err != nil {
		return err
	}
	part := m.Sight(u).Job(record)
	if record == nil {
		return &NoSuchJobError{JID: jid}
	} else if isWhole(record, part) {
		return nil
	}
	if err = m.Deny(u, &wire.AuditEntry{Jid: record.GetJid()}, verb+" the job "+record.GetJid(), ""); part == nil {
		return &NoSuchJobError{JID: jid}
	}
	return err
}
