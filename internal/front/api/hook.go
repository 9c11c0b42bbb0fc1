package api

import (
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func (s *Server) fireHook(r *request) error {
	path := strings.Trim(r.PathValue("tag"), "/")
	if err := wire.CheckTag("salt/netapi/hook/" + path); err != nil {
		return mistake("%v", err)
	}
	post, err := r.value()
	switch {
	case err != nil && r.mediaType() == textType:
		post = string(r.raw)
	case err != nil:
		return err
	case post == nil:
		post = &data.Map{}
	}
	payload, err := data.Pack(data.MapOf("body", string(r.raw), "post", post, "headers", r.hookHeaders()))
	if err != nil {
		return mistake("the body cannot be put in an event: %v", err)
	} else if err := wire.CheckEventSize(len(payload)); err != nil {
		return fail(http.StatusRequestEntityTooLarge, "%v; it holds the body both as text and parsed", err)
	}
	if err = s.awaitMaster(r.ctx); err == nil {
		_, err = wire.NewHooksClient(s.master).Fire(r.ctx, &wire.HookEvent{Path: path, Data: payload})
	}
	if err != nil {
		return err
	}
	return r.send(http.StatusOK, data.MapOf("success", true))
}

// hookHeaders leaves out whatever could let a listener act as the caller. Where there is no login,
// Authorization stays, since it is then how a reaction tells who sent the hook.
func (r *request) hookHeaders() *data.Map {
	secret := []string{tokenHeader, "Cookie", "Proxy-Authorization"}
	if !r.server.cfg.WebhookDisableAuth {
		secret = append(secret, "Authorization")
	}
	headers := &data.Map{}
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		value := strings.Join(r.Header[name], ", ")
		if !slices.Contains(secret, name) && (r.token == "" || !strings.Contains(value, r.token)) {
			headers.Set(name, value)
		}
	}
	address, _, _ := net.SplitHostPort(r.RemoteAddr)
	headers.Update(data.MapOf("Host", r.Host, "Remote-Addr", address))
	return headers
}
