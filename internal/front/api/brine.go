package api

import (
	"errors"
	"io"
	"net/http"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/front/console"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	consolePath = "/console"
	linesType   = "application/x-ndjson"
)

// brineRoutes are the console, and what it needs that Salt's routes lack.
func (s *Server) brineRoutes() []route {
	const get, post = http.MethodGet, http.MethodPost
	routes := []route{
		{method: get, path: consolePath + "/{file...}", summary: "Get the web console", handle: sendConsole, open: true, raw: true},
		{method: get, path: "/brine/eauth", summary: "List the login back ends", handle: s.listBackEnds, open: true},
		{method: get, path: "/brine/session", summary: "Say whose the token is, and when it expires", handle: s.showSession},
		{method: get, path: "/brine/fleet", summary: "List the minions with their presence and a few facts, and with watch=true go on with each change", handle: s.showFleet, raw: true},
		{method: get, path: "/brine/minion", summary: "Get the facts that the master has of the minion id, without asking it", handle: s.showMinion},
		{method: get, path: "/brine/topology", summary: "Get the tree of syndics and minions, with each link's state and round trip", handle: s.showTopology},
		{method: post, path: "/brine/preview", summary: "Say who tgt selects, and for whom that is unknown", handle: s.preview},
		{method: post, path: "/brine/explain", summary: "Say why tgt does or does not select the minion id", handle: s.explainTarget},
		{method: get, path: "/brine/jobs", summary: "List a page of jobs, newest first", handle: s.listLatestJobs},
		{method: post, path: "/brine/jobs", summary: "Run a job on no more than the confirmed minions, and stream its outcomes", handle: s.runAndStream, raw: true},
		{method: get, path: "/brine/jobs/{jid}", summary: "Stream the outcomes of a job, running or ended", handle: s.attachToJob, raw: true},
		{method: post, path: "/brine/jobs/{jid}/cancel", summary: "Stop a rollout from starting on more minions", handle: s.cancelRollout},
		{method: get, path: "/brine/keys", summary: "List the keys that are not accepted, with their fingerprints", handle: s.listWaitingKeys},
		{method: post, path: "/brine/keys/accept", summary: "Accept the pending key that has this id and fingerprint", handle: s.settleKey(wire.KeyState_KEY_ACCEPTED)},
		{method: post, path: "/brine/keys/reject", summary: "Reject the pending key that has this id and fingerprint", handle: s.settleKey(wire.KeyState_KEY_REJECTED)},
	}
	for i, each := range routes {
		routes[i].handle = func(r *request) error { return forbid(each.handle(r)) }
	}
	return routes
}

// forbid tells a missing right from a missing login. Salt's routes answer 401 to both.
func forbid(err error) error {
	if status.Code(err) != codes.PermissionDenied {
		return err
	}
	_, message := explain(err)
	return fail(http.StatusForbidden, "%s", message)
}

func sendConsole(r *request) error {
	name := r.PathValue("file")
	if name == "" && !strings.HasSuffix(r.URL.Path, "/") { // Its links are relative.
		http.Redirect(r.reply, r.Request, r.server.cfg.RootPrefix+consolePath+"/", http.StatusFound)
		return nil
	}
	content, kind, ok := console.File(name)
	if !ok {
		return r.notFound()
	}
	header := r.reply.Header()
	header.Set("Content-Security-Policy", console.Policy)
	header.Set("X-Frame-Options", "DENY")
	header.Set("Referrer-Policy", "same-origin")
	r.sendBytes(http.StatusOK, kind, content)
	return nil
}

func (s *Server) listBackEnds(r *request) error {
	return r.send(http.StatusOK, data.MapOf("eauth", data.ListOf(s.cfg.BackEnds...)))
}

func (s *Server) showSession(r *request) error {
	grant, err := s.access.Whoami(r.ctx, &wire.Empty{})
	if err != nil {
		return err
	}
	return r.send(http.StatusOK, data.MapOf("user", grant.GetUser(), "eauth", grant.GetEauth(), "expire", float64(grant.GetExpireUs())/1e6))
}

// bindBody reads a body that is one object into a struct with arg tags. It refuses a
// field that it does not know, since that may be a safeguard with its name misspelt.
func bindBody[T any](r *request) (fields T, _ error) {
	body, err := r.object()
	if err != nil {
		return fields, err
	}
	if fields, err = fn.Bind[T](fn.Args{Keyword: body}); err != nil {
		return fields, mistake("%v", err)
	}
	return fields, nil
}

// relay answers with a line of JSON for each of a stream's messages. Once one has been
// sent the status cannot change, so the last line is either {"done": true} or an error.
func relay[T any](r *request, stream grpc.ServerStreamingClient[T], show func(*T) *data.Map) error {
	push := func(v *data.Map) error {
		r.reply.Header().Set("Content-Type", linesType)
		r.reply.Header().Set("X-Accel-Buffering", "no") // or nginx holds the lines back
		return r.reply.push(append(appendJSON(nil, v), '\n'))
	}
	for {
		message, err := stream.Recv()
		if err == nil {
			err = push(show(message))
		}
		switch {
		case err == nil:
		case errors.Is(err, io.EOF):
			return push(data.MapOf("done", true))
		case r.reply.status == 0:
			return err
		default:
			code, why := explain(forbid(err))
			return push(data.MapOf("status", code, "return", why))
		}
	}
}
