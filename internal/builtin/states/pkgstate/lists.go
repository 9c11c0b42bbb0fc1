package pkgstate

import (
	"cmp"
	"context"
	"sync"

	"github.com/brine-fleet/brine/internal/builtin/modules/pkg"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// lists remembers whether this run has fetched the package lists.
type lists struct {
	mu      sync.Mutex
	fetched bool
	stamp   string // of the repositories that they came from
}

// refresh follows Salt's argument: True fetches the lists, False does not, and None does once in a run.
// A failure counts as the once, so a broken repository fails one state and not all.
func refresh(ctx context.Context, h *pkg.Host, wanted *bool) error {
	l := state.Shared[lists](ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	stamp := h.RepoStamp()
	if wanted != nil && !*wanted || wanted == nil && l.fetched && l.stamp == stamp {
		return nil
	}
	l.fetched, l.stamp = true, stamp
	_, err := h.Refresh(ctx)
	return err
}

// outdate makes the next state that needs the lists fetch them.
func outdate(ctx context.Context) {
	l := state.Shared[lists](ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fetched = false
}

// withLists is the plan of a state that cannot tell what to do without the package lists. Fetching
// them changes the host, so a real run fetches and then looks, and a test looks at those that are there.
func withLists(h *pkg.Host, wanted *bool, look func(context.Context) (state.Plan, error)) state.Plan {
	return state.Plan{
		Preview: func(ctx context.Context) (state.Plan, error) {
			h.ReadOnly = true
			defer func() { h.ReadOnly = false }()
			plan, err := look(ctx)
			if err != nil && (wanted == nil || *wanted || h.Family() == "RedHat") { // dnf fetches what it lacks, even unasked.
				return state.Blocked(nil, "The package lists would be refreshed. Without that: "+err.Error(), err), nil
			}
			return plan, err
		},
		Apply: func(ctx context.Context, result *state.Result) error {
			if err := refresh(ctx, h, wanted); err != nil {
				return err
			}
			h.Options.SysUpgrade = cmp.Or(h.Options.SysUpgrade, new(false)) // As in Salt, this refresh upgrades nothing else.
			plan, err := look(ctx)
			if err != nil {
				return err
			}
			if plan.Apply == nil {
				result.Changes, result.Comment = &data.Map{}, plan.Comment
				return nil
			}
			err = plan.Apply(ctx, result)
			result.Comment = cmp.Or(result.Comment, plan.Done)
			return err
		},
	}
}
