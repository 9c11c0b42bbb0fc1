package fn

import (
	"context"
	"time"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// Fleet is what a function can ask of the master, in its minion's name.
// Without a master, the minion is a fleet of one.
type Fleet interface {
	// Nodegroups returns the definitions that targets use.
	Nodegroups(ctx context.Context) (*data.Map, error)
	// StateOptions returns the settings for state runs that the master lays over the minion's own.
	StateOptions(ctx context.Context) (*data.Map, error)

	// RenderPillar compiles the minion's pillar afresh. It changes neither Env.Pillar nor what is matched on.
	RenderPillar(ctx context.Context, request PillarRequest) (*data.Map, error)
	// RefreshPillar returns when Env.Pillar, and what the master matches on, are up to date.
	RefreshPillar(ctx context.Context) error

	MineGet(ctx context.Context, query MineQuery) (MineAnswer, error)
	MineChange(ctx context.Context, change MineChange) error

	// Publish runs a function on other minions, and returns when each has an outcome.
	Publish(ctx context.Context, call PeerCall) (PeerAnswer, error)
	// Runner runs a function on the master.
	Runner(ctx context.Context, function string, args Args, timeout time.Duration) (result Result, notices []string, err error)

	// FireEvent returns when the master has stored an event.
	FireEvent(ctx context.Context, event Event) error
}

// A PillarRequest departs from a minion's usual pillar. The zero request does not.
type PillarRequest struct {
	Saltenv, Pillarenv string
	Override           *data.Map // laid over the result, and visible to the templates
}

// A MineQuery asks for what the minions of a target have stored under some names.
type MineQuery struct {
	Target target.Spec
	Names  []string
}

// A MineAnswer has a map by minion for each name of the query.
type MineAnswer struct {
	Values  []*data.Map
	Unknown []string // minions that were left out because it is unknown whether they match
	Below   int      // how many match below syndics, whose mines are not there
	Notice  string   // of the values' age; usually empty
}

// A MineEntry is one value in a minion's mine.
type MineEntry struct {
	Name  string
	Value data.Value
	Allow target.Spec // who may read it; everyone if Expr is empty
}

// A MineChange changes the minion's own mine: Clear first, then Delete, then Set.
type MineChange struct {
	Clear  bool
	Delete []string
	Set    []MineEntry
}

// A PeerCall is a job that one minion asks for.
type PeerCall struct {
	Target   target.Spec
	Function string
	Args     Args
	Timeout  time.Duration // after this, minions that are still running are given up
}

// A PeerAnswer accounts for every minion of a PeerCall.
type PeerAnswer struct {
	JID      string
	Returned map[string]Result
	Missing  map[string]string // the outcome of each that did not return
	Unknown  []string
}
