package file

import (
	"errors"

	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// WithPerms is ParsePerms for a state. If the user or group is not there yet, the plan is blocked.
func WithPerms(user, group, mode data.Value, look func(Perms) (state.Plan, error)) (state.Plan, error) {
	perms, unknown := ParsePerms(user, group, mode)
	if _, mayCome := errors.AsType[*UnknownOwnerError](unknown); unknown != nil && !mayCome {
		return state.Plan{}, unknown
	}
	plan, err := look(perms)
	if err == nil && unknown != nil && plan.Apply != nil {
		return state.Blocked(plan.Changes, plan.Comment, unknown), nil
	}
	return plan, err
}
