package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"google.golang.org/grpc/connectivity"

	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/front/service"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	tokenHeader   = "X-Auth-Token" //nolint:gosec // It is the header's name.
	sessionCookie = "session_id"

	// masterPatience is how long a request waits for a master that may be restarting.
	masterPatience = time.Second
)

// A caller is a user whose token the master has vouched for.
type caller struct {
	// ctx ends with the request. Calls to the master under it have this user's rights.
	ctx   context.Context
	token string
	user  string
}

// authenticate finds the request's token, and asks the master whose it is.
func (r *request) authenticate(inURL bool) (err error) {
	token := r.Header.Get(tokenHeader)
	if token == "" && inURL {
		token = cmp.Or(r.URL.Query().Get("token"), r.URL.Query().Get("salt_token"))
	}
	if cookie, err := r.Cookie(sessionCookie); token == "" && err == nil {
		token = cookie.Value
	}
	if token == "" {
		return fail(http.StatusUnauthorized, "No permission -- see authorization schemes")
	}
	r.caller, err = r.server.identify(r.Context(), token)
	return err
}

func (s *Server) identify(ctx context.Context, token string) (caller, error) {
	ctx = service.WithToken(ctx, token)
	if err := s.awaitMaster(ctx); err != nil {
		return caller{ctx: ctx}, err
	}
	grant, err := s.access.Whoami(ctx, &wire.Empty{})
	return caller{ctx: ctx, token: token, user: grant.GetUser()}, err
}

func (s *Server) awaitMaster(ctx context.Context) error {
	if s.master.GetState() == connectivity.Ready {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, masterPatience)
	defer cancel()
	for state := s.master.GetState(); state != connectivity.Ready; state = s.master.GetState() {
		if s.master.Connect(); !s.master.WaitForStateChange(ctx, state) {
			return fail(http.StatusServiceUnavailable, "the master is not running, or salt-api cannot reach it")
		}
	}
	return nil
}

// grant logs in with the credentials among some fields. No other field has a say in how.
func (r *request) grant(fields *data.Map) (*wire.Grant, error) {
	var problem error
	text := func(name string) string {
		switch v := fields.Value(name).(type) {
		case string, int:
			return wire.Text(data.Str(v))
		case nil:
		default:
			problem = mistake("%s: got %s, want text", name, data.TypeName(v))
		}
		return ""
	}
	login := &wire.LoginRequest{Eauth: text("eauth"), User: text("username"), Password: text("password"), Address: r.RemoteAddr}
	var life time.Duration
	if err := assign(&life, fields.Value("token_expire")); err != nil || life < 0 {
		problem = mistake("token_expire: want a number of seconds")
	}
	if login.ExpireMs = life.Milliseconds(); problem != nil {
		return nil, problem
	} else if login.GetEauth() == "" || login.GetUser() == "" {
		return nil, fail(http.StatusUnauthorized, "No authentication credentials given: send username, password and eauth")
	}
	if err := r.server.awaitMaster(r.Context()); err != nil {
		return nil, err
	}
	return r.server.access.Login(r.Context(), login)
}

func (r *request) grantFromBody() (*wire.Grant, error) {
	fields, err := r.object()
	if err != nil {
		return nil, err
	}
	return r.grant(fields)
}

func askToLogIn(r *request) error {
	r.reply.Header().Set("WWW-Authenticate", "Session")
	return r.send(http.StatusOK, data.MapOf("status", nil, "return", "Please log in"))
}

func logIn(r *request) error {
	grant, err := r.grantFromBody()
	if err != nil {
		return err
	}
	perms, _ := data.Unpack(grant.GetPerms())
	if !data.Truthy(perms) {
		perms = &data.Map{} // as in Salt
	}
	start, expire := time.UnixMicro(grant.GetStartUs()), time.UnixMicro(grant.GetExpireUs())
	r.setSession(grant.GetToken(), int(expire.Sub(start).Seconds())+1)
	r.reply.Header().Set(tokenHeader, grant.GetToken())
	return r.sendReturn(data.MapOf("token", grant.GetToken(), "expire", seconds(expire), "start", seconds(start),
		"user", grant.GetUser(), "eauth", grant.GetEauth(), "perms", perms))
}

func makeToken(r *request) error {
	grant, err := r.grantFromBody()
	if err != nil {
		return err
	}
	start, expire := time.UnixMicro(grant.GetStartUs()), time.UnixMicro(grant.GetExpireUs())
	return r.send(http.StatusOK, data.ListOf(data.MapOf("start", seconds(start), "expire", seconds(expire),
		"name", grant.GetUser(), "eauth", grant.GetEauth(), "token", grant.GetToken())))
}

func (s *Server) logOut(r *request) error {
	if _, err := s.access.Logout(r.ctx, &wire.Empty{}); err != nil {
		return err
	}
	r.setSession("", -1)
	return r.send(http.StatusOK, data.MapOf("return", "Your token has been cleared"))
}

func (r *request) setSession(token string, seconds int) {
	http.SetCookie(r.reply, &http.Cookie{ //nolint:gosec // Without TLS, a Secure cookie would never be sent.
		Name: sessionCookie, Value: token, Path: cmp.Or(r.server.cfg.RootPrefix, "/"), MaxAge: seconds,
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	})
}
