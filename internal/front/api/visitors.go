package api

import (
	"context"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/front/service"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const logoutPatience = 5 * time.Second

// visitors are the users whose credentials are in a request's body. Each login lasts for that request.
type visitors struct {
	request  *request
	loggedIn map[string]caller // by credentials
}

func (r *request) visitors() *visitors { return &visitors{request: r, loggedIn: map[string]caller{}} }

// admit returns the caller whom fields name, by a token or a password.
func (v *visitors) admit(fields *data.Map) (caller, error) {
	r := v.request
	if token := fields.Value("token"); token != nil {
		return r.server.identify(r.Context(), data.Str(token))
	}
	credentials := data.Repr(data.Tuple{fields.Value("eauth"), fields.Value("username"), fields.Value("password")})
	if known, ok := v.loggedIn[credentials]; ok {
		return known, nil
	}
	grant, err := r.grant(fields)
	if err != nil {
		return caller{}, err
	}
	v.loggedIn[credentials] = caller{ctx: service.WithToken(r.Context(), grant.GetToken()), token: grant.GetToken(), user: grant.GetUser()}
	return v.loggedIn[credentials], nil
}

// leave revokes the tokens that admit made, even if the client has gone.
func (v *visitors) leave() {
	for _, c := range v.loggedIn {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(c.ctx), logoutPatience)
		_, _ = v.request.server.access.Logout(ctx, &wire.Empty{}) // If it fails, a token that nobody has will expire.
		cancel()
	}
}
