// Package sshstate holds the states ssh_auth and ssh_known_hosts.
package sshstate

import (
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/state"
)

// Register adds the states to r.
func Register(r *state.Registry) {
	state.Add(r, "ssh_auth.present", "Let a key log in as a user.", textfile.State(keyPresent))
	state.Add(r, "ssh_auth.absent", "Remove a key from a user's authorized keys.", textfile.State(keyAbsent)).Strict = true
	state.Add(r, "ssh_auth.manage", "Let only these keys log in as a user.", textfile.State(manageKeys))
	state.Add(r, "ssh_known_hosts.present", "Make a host known to ssh.", textfile.State(hostPresent)).Strict = true
	state.Add(r, "ssh_known_hosts.absent", "Remove a host from the known hosts.", textfile.State(hostAbsent)).Strict = true
}
