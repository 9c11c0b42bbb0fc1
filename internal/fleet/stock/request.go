package stock

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/stock/saltcrypt"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// maxResends is how often a request for pillar may come: a minion that has no answer sends the same bytes again.
const maxResends = 3

// A request is a load that has been opened, and who sent it.
type request struct {
	load
	server     *Server
	conn       *requester
	from       *account // nil in protocol 2, for a command that names no minion
	key        saltcrypt.Key
	algorithms saltcrypt.Algorithms
	isResent   bool
}

// A proof is what a command needs in protocol 2. In protocol 3 the key proves the sender of each.
type proof int

const (
	noSender proof = iota
	claimedID
	signedToken
)

// commandFor is the fixed table of what minions may ask. It returns nil for anything else.
func commandFor(name string) (func(*request, context.Context) (data.Value, error), proof) {
	switch name {
	case "_pillar":
		return (*request).pillar, claimedID
	case "_return":
		return (*request).takeReturn, claimedID
	case "_minion_event":
		return (*request).takeEvents, signedToken
	case "_mine", "_mine_delete", "_mine_flush":
		return (*request).changeMine, signedToken
	case "_mine_get":
		return (*request).mineGet, signedToken
	case "minion_pub":
		return (*request).publish, signedToken
	case "pub_ret":
		return (*request).peerReturns, signedToken
	case "minion_runner":
		return (*request).runner, signedToken
	case "revoke_auth":
		return (*request).revoke, signedToken
	case "_file_recv":
		return (*request).receiveFile, signedToken
	case "_master_opts":
		return (*request).stateOptions, noSender
	case "_file_envs":
		return (*request).envs, noSender
	case "_file_list", "_dir_list", "_file_list_emptydirs", "_symlink_list":
		return (*request).list, noSender
	case "_file_hash", "_file_find", "_file_hash_and_stat":
		return (*request).describeFile, noSender
	case "_serve_file":
		return (*request).serveFile, noSender
	case "_master_tops":
		return constant(&data.Map{}), noSender
	case "_register_resources":
		return constant(true), noSender
	}
	return nil, noSender
}

func constant(value data.Value) func(*request, context.Context) (data.Value, error) {
	return func(*request, context.Context) (data.Value, error) { return value, nil }
}

// errSignInAgain is answered with badLoad. A minion tries once more, and then fails aloud.
var errSignInAgain = errors.New("the minion must sign in again")

// reply answers one message on ret_port. An error costs the sender its connection.
func (s *Server) reply(ctx context.Context, c *requester, message []byte) ([]byte, error) {
	e, err := parseEnvelope(message)
	var reply data.Value
	switch {
	case err != nil:
	case e.sealed == nil:
		reply, err = s.signIn(ctx, c, e)
	default:
		reply, err = s.answer(ctx, c, e)
	}
	if errors.Is(err, errSignInAgain) {
		reply = badLoad
	} else if err != nil {
		return nil, err
	}
	return data.Pack(reply)
}

func (s *Server) answer(ctx context.Context, c *requester, e *envelope) (data.Value, error) {
	r, err := s.open(c, e)
	if err != nil {
		return nil, err
	}
	name := r.text("cmd")
	command, needs := commandFor(name)
	if e.version < provenProtocol && needs != noSender {
		if r.from, err = s.claimant(r.load, needs); err != nil {
			return nil, err
		}
	}
	if r.from != nil {
		ctx = link.WithPeer(ctx, r.from.id, r.from.key, c)
		if err := r.admit(ctx, min(e.version, provenProtocol)); err != nil {
			return nil, err
		}
	}
	var result data.Value = false
	if command == nil {
		r.complain(errors.New("the master has no such command"))
	} else if result, err = command(r, ctx); err != nil {
		if ctx.Err() == nil {
			r.complain(err)
		}
		return nil, errSignInAgain // Any value would be taken for an answer: no such file, say.
	}
	if name == "_pillar" {
		return result, nil
	}
	packed, err := data.Pack(result)
	return r.key.Seal(r.text("nonce"), packed), err
}

// open unseals a request. In protocol 3 that shows who sent it.
func (s *Server) open(c *requester, e *envelope) (_ *request, err error) {
	r := &request{server: s, conn: c}
	if e.version >= provenProtocol {
		if r.from = s.accounts.get(e.id); r.from == nil {
			return nil, errSignInAgain
		}
		r.key = s.keyOf(r.from)
	} else if s.checkProtocol(e.version) != nil {
		return nil, errSignInAgain // And be refused by name.
	} else if r.key, _, err = s.sharedKey(); err != nil {
		return nil, err
	}
	packed, err := r.key.Open("", e.sealed)
	if err != nil {
		return nil, errSignInAgain
	}
	if r.load, err = unpackLoad(packed); err != nil {
		return nil, err
	}
	if r.from != nil && r.text("id") != r.from.id {
		return nil, fmt.Errorf("%s sent a request in the name of %q", r.from.id, wire.Clip(r.text("id"), wire.MaxName))
	}
	r.algorithms, err = saltcrypt.ParseAlgorithms(e.encAlgo, e.sigAlgo)
	return r, err
}

// claimant returns the minion that a request in protocol 2 says that it is from.
func (s *Server) claimant(l load, needs proof) (*account, error) {
	a := s.accounts.get(l.text("id"))
	if a == nil {
		return nil, errSignInAgain
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.signedInWith[sharedProtocol] {
		return nil, errSignInAgain
	}
	if needs == signedToken && !saltcrypt.VerifyRaw(a.public, []byte("salt"), l.raw("tok")) {
		return nil, fmt.Errorf("a request in the name of %s lacks its token", a.id)
	}
	return a, nil
}

// admit checks that the sender's key is still accepted, and that the request is new.
func (r *request) admit(ctx context.Context, protocol int) error {
	if highest, err := r.server.Master.Admit(ctx, protocol); err != nil || protocol < highest {
		return errSignInAgain
	}
	key := r.key
	if protocol < provenProtocol { // The shared key outlives the record of nonces, so only recent ones are known.
		key = r.server.keyOf(r.from)
	}
	before, isCurrent := r.from.noteNonce(key, r.text("nonce"))
	switch r.isResent = before > 0; {
	case !isCurrent:
		return errSignInAgain
	case r.isResent && (r.text("cmd") != "_pillar" || before >= maxResends):
		return fmt.Errorf("a request of %s was replayed", r.from.id)
	case !r.isResent:
		r.server.accounts.heardFrom(r.from, r.conn.address)
	}
	return nil
}

// complain logs why a request was not carried out, since the protocol cannot tell the minion.
func (r *request) complain(cause error) {
	who, command := r.conn.address, wire.Clip(r.text("cmd"), wire.MaxName)
	if r.from != nil {
		who = r.from.id
	}
	r.server.complaints.warn(who+" "+command, "a Salt minion's request failed", "minion", who, "command", command, "cause", wire.Clip(reason(cause), wire.MaxNotice))
}

// orRefusal logs an error, and answers with what Salt gives for a refusal.
func (r *request) orRefusal(refusal data.Value) func(data.Value, error) (data.Value, error) {
	return func(value data.Value, err error) (data.Value, error) {
		if err != nil {
			r.complain(err)
			return refusal, nil
		}
		return value, nil
	}
}

// reason returns the text of an error from the master, without gRPC's frame.
func reason(err error) string { return status.Convert(err).Message() }

func (r *request) revoke(ctx context.Context) (data.Value, error) {
	if !r.server.Config.AllowKeyRevoke {
		r.complain(errors.New("allow_minion_key_revoke is off"))
		return false, nil
	}
	return true, r.server.Master.Revoke(ctx)
}
