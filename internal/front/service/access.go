package service

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/master/access"
	"github.com/brine-fleet/brine/internal/fleet/master/acl"
	"github.com/brine-fleet/brine/internal/fleet/master/events"
	"github.com/brine-fleet/brine/internal/fleet/master/keys"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// logins is the Access service.
type logins struct {
	wire.UnimplementedAccessServer
	keeper *access.Keeper
}

func (l *logins) Login(ctx context.Context, request *wire.LoginRequest) (*wire.Grant, error) {
	token, u, err := l.keeper.Login(ctx, request, master.AskerOf(ctx).User)
	if err != nil {
		return nil, asStatus(err)
	}
	return grantOf(u, token)
}

func (l *logins) Logout(ctx context.Context, _ *wire.Empty) (*wire.Empty, error) {
	u := master.AskerOf(ctx).Limited
	if u == nil {
		return nil, asStatus(access.ErrBadToken)
	}
	return &wire.Empty{}, asStatus(l.keeper.Logout(u))
}

func (*logins) Whoami(ctx context.Context, _ *wire.Empty) (*wire.Grant, error) {
	asker := master.AskerOf(ctx)
	if asker.Limited == nil {
		return &wire.Grant{User: asker.User, Unlimited: true}, nil
	}
	return grantOf(asker.Limited, "")
}

func grantOf(u *access.User, token string) (*wire.Grant, error) {
	perms, err := data.Pack(&data.List{Items: u.Perms})
	t := u.Token
	return &wire.Grant{
		Token: token, StartUs: t.GetStartUs(), ExpireUs: t.GetExpireUs(), User: t.GetUser(), Eauth: t.GetEauth(), Groups: t.GetGroups(), Perms: perms,
	}, asStatus(err)
}

// wheel is the Wheel service.
type wheel struct {
	wire.UnimplementedWheelServer
	service *Service
}

func (w *wheel) Call(ctx context.Context, request *wire.RunnerRequest) (*wire.RunnerReply, error) {
	reply, err := w.service.Call(ctx, master.Wheel, request)
	return reply, asStatus(err)
}

// hooks is the Hooks service.
type hooks struct {
	wire.UnimplementedHooksServer
	master *master.Master
}

func (h *hooks) Fire(ctx context.Context, hook *wire.HookEvent) (*wire.Empty, error) {
	event := events.Event{Tag: "salt/netapi/hook"}
	if hook.GetPath() != "" {
		event.Tag += "/" + hook.GetPath()
	}
	err := errors.Join(wire.CheckTag(event.Tag), wire.CheckEventSize(len(event.Tag)+len(hook.GetData())))
	if err == nil && len(hook.GetData()) > 0 {
		event.Data, err = data.UnpackMap(hook.GetData())
	}
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, wire.Text(err.Error()))
	}
	return &wire.Empty{}, asStatus(h.master.Events.Store(ctx, event))
}

// authorizeKeys holds a change of keys to the rules for the wheel function that would make it, key by key.
func (s *Service) authorizeKeys(ctx context.Context, change *wire.KeyChange) error {
	u := master.AskerOf(ctx).Limited
	if u == nil {
		return nil
	}
	verb := keys.Verb(change.GetTo())
	allowed, ids := verb != "" && u.Names(acl.Wheel, "key."+verb), make([]string, len(change.GetKeys()))
	for i, key := range change.GetKeys() {
		ids[i] = wire.Clip(key.GetId(), wire.MaxName)
		call := acl.Call{Client: acl.Wheel, Function: "key." + verb, Args: fn.Args{Positional: []data.Value{key.GetId()}}}
		allowed = allowed && u.Reach(call).Everywhere()
	}
	if allowed {
		return nil
	}
	return s.master.Deny(u, &wire.AuditEntry{Calls: []*wire.Call{{Function: "wheel.key." + verb}}, Minions: ids}, fmt.Sprintf("%s these keys", verb), "")
}
