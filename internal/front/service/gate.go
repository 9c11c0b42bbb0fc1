package service

import (
	"cmp"
	"context"
	"os/user"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/builtin/modules/cp"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/master/access"
	"github.com/brine-fleet/brine/internal/fleet/master/acl"
	"github.com/brine-fleet/brine/internal/fleet/master/audit"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A rule says who gets through the gate to a method. Root and the master's user always do, unless
// they come with a token. The zero rule, which a method has until it is given one, admits no one else.
type rule struct {
	anyone bool                    // it needs no identity
	admits func(*access.User) bool // which limited users
	advice string                  // for one whom it does not admit
	query  bool                    // nothing further on enters the call in the audit record
}

func listed(u *access.User) bool { return u.Listed }
func known(*access.User) bool    { return true }

func mayListKeys(u *access.User) bool {
	return u.Plain(acl.Wheel, "key.list_all").Everywhere() || u.Plain(acl.Wheel, "key.list").Everywhere()
}

// rules has every method of the master's Unix sockets. Whoever gets through is the master.Asker of all that
// follows, and the master holds their rules against each job, call and lookup that is made on their behalf.
func rules() map[string]rule {
	return map[string]rule{
		wire.Access_Login_FullMethodName:       {anyone: true},
		wire.Access_Logout_FullMethodName:      {admits: known},
		wire.Access_Whoami_FullMethodName:      {admits: known},
		wire.Control_Run_FullMethodName:        {admits: listed},
		wire.Control_Preview_FullMethodName:    {admits: listed, query: true},
		wire.Control_CallRunner_FullMethodName: {admits: listed},
		wire.Control_ListKeys_FullMethodName:   {admits: mayListKeys, advice: "that takes the wheel's key.list_all", query: true},
		wire.Control_ChangeKeys_FullMethodName: {admits: listed},
		wire.Wheel_Call_FullMethodName:         {admits: listed},
		wire.Bus_Listen_FullMethodName:         {admits: listed, query: true},
		wire.Hooks_Fire_FullMethodName:         {admits: listed, query: true},
		wire.Overview_Fleet_FullMethodName:     {admits: listed, query: true},
		wire.Overview_Describe_FullMethodName:  {admits: listed, query: true},
		wire.Overview_Topology_FullMethodName:  {admits: listed, query: true},
		wire.Spool_Hold_FullMethodName:         {admits: func(u *access.User) bool { return u.Names("", cp.Receiver) }, query: true},
		wire.Bus_Fire_FullMethodName:           {}, // Only a minion implements it.
		wire.Branch_Serve_FullMethodName:       {},
		wire.Control_Backup_FullMethodName:     {advice: "a backup holds the master's key, so only root may make one"},
	}
}

// recheckEvery is how long a silent stream may outlive its token.
const recheckEvery = time.Second

// A gate is passed by every call on the master's Unix sockets.
type gate struct {
	master   *master.Master
	rules    map[string]rule
	accounts sync.Map // names, by uid
}

// newServer returns a server that has the gate before every method, whoever registers it.
func newServer(m *master.Master) *grpc.Server {
	g := &gate{master: m, rules: rules()}
	return link.NewSharedServer(g.letsKnock, grpc.UnaryInterceptor(g.unary), grpc.StreamInterceptor(g.stream))
}

// letsKnock keeps other local users from even sending a request to a master that has no rules for any.
func (g *gate) letsKnock(ctx context.Context, method string) bool {
	if g.master.Access.AdmitsOthers() {
		return true
	}
	g.master.Access.RefuseStranger(entryFor(method, g.account(ctx), "permission denied: only root and the master's own user have rights"))
	return false
}

func entryFor(method, user, detail string) *wire.AuditEntry {
	return &wire.AuditEntry{User: user, Calls: []*wire.Call{{Function: strings.ReplaceAll(strings.TrimPrefix(method, "/brine."), "/", ".")}}, Detail: detail}
}

// account returns the name of the local account that is calling.
func (g *gate) account(ctx context.Context) string {
	caller := link.CallerOf(ctx)
	if name, ok := g.accounts.Load(caller.UID); ok {
		return name.(string)
	}
	name := strconv.Itoa(caller.UID)
	if account, err := user.LookupId(name); err == nil {
		name = wire.Text(account.Username)
	}
	if caller.IsOurs() { // Another uid may be given to someone else while the master runs.
		g.accounts.Store(caller.UID, name)
	}
	return name
}

func groupsOf(uid int) (names []string) {
	account, err := user.LookupId(strconv.Itoa(uid))
	if err != nil {
		return nil
	}
	ids, _ := account.GroupIds() // A group that cannot be read grants nothing.
	for _, id := range ids {
		if group, err := user.LookupGroupId(id); err == nil {
			names = append(names, group.Name)
		}
	}
	return names
}

// admit returns a context with the caller as its asker, or refuses the call.
func (g *gate) admit(ctx context.Context, method string) (context.Context, error) {
	keeper, rule, caller := g.master.Access, g.rules[method], link.CallerOf(ctx)
	var u *access.User
	var err error
	switch token, byToken := link.TokenOf(ctx); {
	case rule.anyone || (token == "" && byToken && method == wire.Hooks_Fire_FullMethodName && g.hooksAreOpen()):
		return master.WithAsker(ctx, master.Asker{User: g.account(ctx), Limited: &access.User{Name: g.account(ctx)}}), nil
	case byToken:
		if u, err = keeper.Bearer(ctx, token); err != nil {
			entry := entryFor(method, "", err.Error())
			entry.Verified = "nobody"
			keeper.RefuseStranger(entry)
			return nil, tokenStatus(err)
		}
	case caller.IsOurs():
		return master.WithAsker(ctx, master.Asker{User: audit.UserName(g.account(ctx), caller.UID == 0, link.SudoUserOf(ctx))}), nil
	default:
		u = keeper.Local(g.account(ctx), func() []string { return groupsOf(caller.UID) })
	}
	entry := entryFor(method, u.Name, "")
	switch {
	case rule.admits != nil && rule.admits(u):
	case u.Listed:
		return nil, asStatus(g.master.Deny(u, entry, "use "+entry.GetCalls()[0].GetFunction(), rule.advice))
	default:
		err = &master.DeniedError{User: u.Name, What: "use this master", Advice: "that takes an entry in publisher_acl or external_auth, and none in the blacklist"}
		entry.Detail = err.Error()
		keeper.RefuseStranger(entry)
		return nil, asStatus(err)
	}
	if rule.query {
		entry.Kind = audit.Query
		g.master.Audit.Add(entry)
	}
	return master.WithAsker(ctx, master.Asker{User: u.Name, Limited: u}), nil
}

// hooksAreOpen reports whether the operator has chosen to take web hooks from anyone.
func (g *gate) hooksAreOpen() bool {
	section, _ := g.master.Config.Opts.Value("rest_cherrypy").(*data.Map)
	return section.Value("webhook_disable_auth") == true
}

func (g *gate) unary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	ctx, err := g.admit(ctx, info.FullMethod)
	if err != nil {
		return nil, err
	}
	return handle(ctx, request)
}

func (g *gate) stream(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	ctx, err := g.admit(stream.Context(), info.FullMethod)
	if err != nil {
		return err
	}
	s := &gatedStream{ServerStream: stream, keeper: g.master.Access, user: master.AskerOf(ctx).Limited, uploads: info.IsClientStream}
	s.ctx, s.end = context.WithCancelCause(ctx)
	defer s.end(nil)
	if s.user == nil {
		return handle(server, s)
	}
	var watching sync.WaitGroup
	watching.Go(s.watch)
	err = handle(server, s)
	s.end(nil)
	watching.Wait()
	if cause := context.Cause(s.ctx); err != nil && status.Code(cause) != codes.Unknown {
		return cause
	}
	return err
}

// A gatedStream ends when its user's token does.
type gatedStream struct {
	grpc.ServerStream
	keeper  *access.Keeper
	user    *access.User // nil for one who is not limited
	uploads bool         // so its handler may be waiting for the client
	ctx     context.Context
	end     context.CancelCauseFunc
}

func (s *gatedStream) Context() context.Context { return s.ctx }

func (s *gatedStream) check() error {
	if s.user == nil {
		return nil
	}
	err := s.keeper.Check(s.user)
	if err != nil {
		err = tokenStatus(err)
		s.end(err)
	}
	return err
}

func (s *gatedStream) SendMsg(message any) error {
	if err := s.check(); err != nil {
		return err
	}
	return s.ServerStream.SendMsg(message)
}

func (s *gatedStream) RecvMsg(message any) error {
	if s.user == nil || !s.uploads {
		return cmp.Or(s.ServerStream.RecvMsg(message), s.check())
	}
	received := make(chan error, 1)
	go func() { received <- s.ServerStream.RecvMsg(message) }() // It returns when the handler has.
	select {
	case err := <-received:
		return cmp.Or(err, s.check())
	case <-s.ctx.Done():
		return context.Cause(s.ctx)
	}
}

func (s *gatedStream) watch() {
	for tick := time.Tick(recheckEvery); ; {
		select {
		case <-s.ctx.Done():
			return
		case <-tick:
			_ = s.check() // It ends the stream.
		}
	}
}
