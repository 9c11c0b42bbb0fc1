// Package statemod is the state execution module, which compiles and applies states.
package statemod

import (
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
)

// Salt's retcodes for a state run.
const (
	retcodeCompile = 1
	retcodeFailed  = 2
	retcodePillar  = 5
)

// A module is the state functions of the execution module, with the states that they can run.
type module struct {
	states func() *state.Registry
}

// Register returns what adds the module's functions. states is called for each run, and only then.
func Register(states func() *state.Registry) func(*fn.Registry) {
	m := module{states}
	return func(r *fn.Registry) {
		fn.Add(r, "state.apply", "Apply some SLS files or, with none, those that the top file gives to the minion.", m.apply)
		fn.Add(r, "state.test", "Report what state.apply would change.", m.test)
		fn.Add(r, "state.highstate", "Apply the SLS files that the top file gives to the minion.", m.highstate)
		fn.Add(r, "state.top", "Apply the SLS files that another top file gives to the minion.", m.top)
		fn.Add(r, "state.sls", "Apply some SLS files.", m.sls)
		fn.Add(r, "state.sls_id", "Apply one ID of some SLS files, with what it depends on.", m.slsID)
		fn.Add(r, "state.single", "Apply one state function.", m.single)
		fn.Add(r, "state.low", "Apply one state that is given as low data.", m.low)
		fn.Add(r, "state.high", "Apply states that are given as high data.", m.high)
		fn.Add(r, "state.template", "Apply an SLS file that is on the minion.", m.template)
		fn.Add(r, "state.template_str", "Apply the text of an SLS file.", m.templateText)
		fn.Add(r, "state.running", "Describe the state runs that are under way.", running)

		fn.Add(r, "state.show_top", "Return the SLS names that the top file gives to the minion, by environment.", showTop)
		fn.Add(r, "state.show_highstate", "Return the high data of the top file's SLS files.", showHighstate)
		fn.Add(r, "state.show_lowstate", "Return the top file's states as low data, in their order.", showLowstate)
		fn.Add(r, "state.show_states", "Return the SLS files that the top file's states come from, in their order.", showStates)
		fn.Add(r, "state.show_state_usage", "Tell which SLS files the top file gives to the minion, and which it does not.", showUsage)
		fn.Add(r, "state.show_sls", "Return the high data of some SLS files.", showSLS)
		fn.Add(r, "state.show_low_sls", "Return the states of some SLS files as low data, in their order.", showLowSLS)
		fn.Add(r, "state.sls_exists", "Report whether some SLS files exist and render.", slsExists)
		fn.Add(r, "state.id_exists", "Report whether some SLS files declare all of some IDs.", idExists)

		fn.Add(r, "state.disable", "Refuse to run some SLS files, state functions or the highstate.", disable)
		fn.Add(r, "state.enable", "Undo state.disable.", enable)
		fn.Add(r, "state.list_disabled", "Return what state.disable has disabled.", listDisabled)
	}
}
