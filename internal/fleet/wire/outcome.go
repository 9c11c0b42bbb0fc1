package wire

import (
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Label returns the name of an outcome, as the manual uses it.
func (k Outcome_Kind) Label() string {
	return strings.ReplaceAll(strings.ToLower(k.String()), "_", " ")
}

// Final reports whether nothing more is awaited of a minion.
func (k Outcome_Kind) Final() bool { return k != Outcome_RUNNING && k != Outcome_WAITING }

// Failed reports whether a job went wrong on a minion that it was sent to, or may have.
func (o *Outcome) Failed() bool {
	return o.GetKind() == Outcome_LOST || (o.GetKind() == Outcome_RETURNED && o.GetResult().GetRetcode() != 0)
}

// Shown returns what is printed for an outcome of the job jid: the result, or why there is none.
// Every such reason starts with Salt's words, which scripts look for.
func (o *Outcome) Shown(jid string) fn.Result { return o.ShownSharing(jid, nil) }

// ShownSharing is Shown for a caller that holds many results and changes none: what they have in common is held once.
func (o *Outcome) ShownSharing(jid string, shared *data.Interner) fn.Result {
	lookup := "To look for its result later:\n\nsalt-run jobs.lookup_jid " + jid
	var reason string
	switch o.GetKind() {
	case Outcome_RETURNED:
		return o.GetResult().decode(shared)
	case Outcome_NOT_CONNECTED:
		reason = "[Not connected]"
	case Outcome_LOST:
		reason = "[No response]\n" + o.GetReason() + " It may have run. " + lookup
	case Outcome_NO_SUCH_MINION:
		reason = "[No such minion: unknown id]"
	case Outcome_LEFT:
		reason = "[No longer matches]"
	case Outcome_NOT_STARTED:
		reason = "[Not started]\n" + o.GetReason()
	case Outcome_WAITING:
		reason = "[Waiting]\nJob " + jid + " goes on, and has yet to reach it. " + lookup
	case Outcome_RUNNING:
		reason = "[Still running]\nJob " + jid + " goes on. " + lookup
	}
	return fn.Result{Value: "Minion did not return. " + reason, Retcode: 1}
}

// NewPeerCall encodes a job that a minion asks for.
func NewPeerCall(call fn.PeerCall) (*PeerCall, error) {
	encoded, err := NewCall(call.Function, call.Args)
	return &PeerCall{Target: NewTarget(call.Target), Call: encoded, TimeoutMs: call.Timeout.Milliseconds()}, err
}

// Decode returns the outcomes of a job that a minion asked for.
func (a *PeerAnswer) Decode() fn.PeerAnswer {
	answer := fn.PeerAnswer{JID: a.GetJid(), Unknown: a.GetUnknown(), Returned: map[string]fn.Result{}, Missing: map[string]string{}}
	for _, outcome := range a.GetOutcomes() {
		if outcome.GetKind() == Outcome_RETURNED {
			answer.Returned[outcome.GetId()] = outcome.GetResult().Decode()
		} else if outcome.GetKind() != Outcome_LEFT {
			answer.Missing[outcome.GetId()] = outcome.GetKind().Label()
		}
	}
	return answer
}
