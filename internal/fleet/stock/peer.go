package stock

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	// A peer job is answered well before the minion would give up, and publish it again.
	maxPeerWait = requestTimeout * 3 / 4

	// maxPeerAnswers bounds the answers that one minion has yet to collect. The oldest goes first.
	maxPeerAnswers = 16
)

func (r *request) peerCall() (*wire.PeerCall, error) {
	call, err := wire.NewCall(r.text("fun"), fn.ParseItems(r.items("arg")))
	seconds, _ := data.Number(r.Value("tmo"))
	timeout := cmp.Or(time.Duration(min(max(0, seconds), maxPeerWait.Seconds())*float64(time.Second)), min(r.server.Config.Timeout, maxPeerWait))
	return &wire.PeerCall{Call: call, TimeoutMs: timeout.Milliseconds()}, err
}

func (r *request) publish(ctx context.Context) (data.Value, error) {
	return r.orRefusal(&data.Map{})(r.runOnPeers(ctx))
}

// runOnPeers runs the whole job, and names only the minions that returned. So the sender's first poll is its last.
func (r *request) runOnPeers(ctx context.Context) (data.Value, error) {
	call, err := r.peerCall()
	if err != nil {
		return nil, err
	}
	if call.Target, err = r.target(); err != nil {
		return nil, err
	}
	answer, err := r.server.Master.Publish(ctx, call)
	if err != nil {
		return nil, err
	}
	returns := &data.Map{}
	for _, outcome := range answer.GetOutcomes() {
		if outcome.GetKind() == wire.Outcome_RETURNED {
			result := outcome.GetResult().Decode()
			returns.Set(outcome.GetId(), data.MapOf("ret", result.Value, "retcode", result.Retcode, "jid", answer.GetJid()))
		}
	}
	if returns.Len() == 0 {
		return returns, nil
	}
	a := r.from
	a.mu.Lock()
	defer a.mu.Unlock()
	a.peerAnswers = append(slices.Delete(a.peerAnswers, 0, max(0, len(a.peerAnswers)+1-maxPeerAnswers)), peerAnswer{answer.GetJid(), returns})
	return data.MapOf("jid", answer.GetJid(), "minions", data.ListOf(returns.Keys()...)), nil
}

func (r *request) peerReturns(context.Context) (data.Value, error) {
	a := r.from
	a.mu.Lock()
	defer a.mu.Unlock()
	i := slices.IndexFunc(a.peerAnswers, func(answer peerAnswer) bool { return answer.jid == r.text("jid") })
	if i < 0 {
		return &data.Map{}, nil
	}
	returns := a.peerAnswers[i].returns
	a.peerAnswers = slices.Delete(a.peerAnswers, i, i+1)
	return returns, nil
}

func (r *request) runner(ctx context.Context) (data.Value, error) {
	var result *wire.Result
	call, err := r.peerCall()
	if err == nil {
		result, err = r.server.Master.CallRunner(ctx, call)
	}
	return r.orRefusal(&data.Map{})(result.Decode().Value, err)
}
