// Package saltstate holds the salt states, which are the steps of an orchestration.
package saltstate

import "github.com/brine-fleet/brine/internal/engine/state"

// Register adds the salt states.
func Register(r *state.Registry) {
	lacks := []string{"ret_config", "ret_kwargs", "roster"}
	state.Add(r, "salt.state", "Apply states on the minions of a target. In test mode, they are tested there.", applyStates).Lacks = lacks
	state.Add(r, "salt.function", "Run an execution function on the minions of a target.", runFunction).Lacks = lacks
	state.Add(r, "salt.runner", "Call a runner.", callRunner)
	state.Add(r, "salt.wheel", "Call a wheel function.", callWheel)
	state.Add(r, "salt.parallel_runners", "Call several runners at once.", callRunners)
	state.Add(r, "salt.wait_for_event", "Wait for an event for each of some ids. Those since the orchestration began count.", waitForEvent).Strict = true
}
