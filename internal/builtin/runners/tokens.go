package runners

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/master/access"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func registerTokens(r *fn.Registry) {
	add(r, "auth.list_tokens", "List the tokens that have not expired, oldest first. The tokens themselves are not kept.", listTokens)
	add(r, "auth.revoke", "Revoke all of a user's tokens, or one, and return how many there were.", revokeTokens)
}

type tokenArgs struct {
	User  string `arg:"user" doc:"only this user's"`
	Eauth string `arg:"eauth" doc:"only those of this back end"`
	ID    string `arg:"id,keyword" doc:"only this one, as auth.list_tokens and the audit record name it"`
}

// tokens returns those that were asked for. A user who may not do everything has only their own to choose from.
func (e *Env) tokens(ctx context.Context, a tokenArgs) ([]access.Token, error) {
	all, err := e.Master.Access.Tokens(ctx)
	u := master.AskerOf(ctx).Limited
	onlyOwn := u != nil && !u.Trusted().Everywhere()
	differs := func(wanted, has string) bool { return wanted != "" && wanted != has }
	return slices.DeleteFunc(all, func(t access.Token) bool {
		return differs(a.User, t.GetUser()) || differs(a.Eauth, t.GetEauth()) || differs(a.ID, t.ID) ||
			(onlyOwn && (t.GetUser() != u.Token.GetUser() || t.GetEauth() != u.Token.GetEauth()))
	}), err
}

func listTokens(ctx context.Context, e *Env, a tokenArgs) (data.Value, error) {
	tokens, err := e.tokens(ctx, a)
	listed := &data.List{}
	when := func(us int64) string { return time.UnixMicro(us).UTC().Format(time.RFC3339) }
	for _, t := range tokens {
		listed.Items = append(listed.Items, data.MapOf("id", t.ID, "user", t.GetUser(), "eauth", t.GetEauth(), "address", t.GetAddress(),
			"start", when(t.GetStartUs()), "expire", when(t.GetExpireUs())))
	}
	return listed, err
}

func revokeTokens(ctx context.Context, e *Env, a tokenArgs) (data.Value, error) {
	if a == (tokenArgs{}) {
		return nil, errors.New("give a user, a back end or an id")
	}
	tokens, err := e.tokens(ctx, a)
	if err == nil {
		err = e.Master.Access.Revoke(tokens, master.AskerOf(ctx).User)
	}
	return len(tokens), err
}
