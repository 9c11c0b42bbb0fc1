package api

import (
	"net/http"
	"strings"
)

// A route is one method on one path. With no flag set, it needs a token that the master knows.
type route struct {
	method, path string // the path is a pattern of http.ServeMux
	summary      string // for the OpenAPI description
	handle       func(*request) error

	open       bool // it needs no login
	raw        bool // its reply is not a value, so Accept is not heeded
	acts       bool // it runs a job, though its method is GET
	tokenInURL bool // the token may be in the query, for EventSource, which can set no header
}

// routes is the one table of all that is served.
func (s *Server) routes() []route {
	const get, post = http.MethodGet, http.MethodPost
	return append(s.brineRoutes(), []route{
		{method: get, path: "/", summary: "List the kinds of client", handle: welcome, open: true},
		{method: post, path: "/", summary: "Run commands", handle: runCommands},
		{method: post, path: "/run", summary: "Run commands that carry their own credentials", handle: runWithCredentials, open: true},
		{method: get, path: "/login", summary: "Ask how to log in", handle: askToLogIn, open: true},
		{method: post, path: "/login", summary: "Log in, and get a token and a cookie", handle: logIn, open: true},
		{method: post, path: "/token", summary: "Log in, and get only a token", handle: makeToken, open: true},
		{method: post, path: "/logout", summary: "Revoke the token", handle: s.logOut},
		{method: get, path: "/minions", summary: "Ask every minion for its grains", handle: showMinions, acts: true},
		{method: get, path: "/minions/{id}", summary: "Ask the minions that fit a glob for their grains", handle: showMinions, acts: true},
		{method: post, path: "/minions", summary: "Start jobs", handle: startJobs},
		{method: get, path: "/jobs", summary: "List jobs", handle: listJobs},
		{method: get, path: "/jobs/{jid}", summary: "Show a job and its returns", handle: showJob},
		{method: get, path: "/keys", summary: "List keys", handle: showKeys},
		{method: get, path: "/keys/{id}", summary: "Show a key's fingerprint", handle: showKeys},
		{method: post, path: "/keys", summary: "Make a key pair for a minion, and accept it", handle: makeKey, open: true, raw: true},
		{method: post, path: "/hook/{tag...}", summary: "Fire an event", handle: s.fireHook, open: s.cfg.WebhookDisableAuth},
		{method: get, path: "/events", summary: "Stream events", handle: s.streamEvents, raw: true, tokenInURL: true},
		{method: get, path: "/openapi.json", summary: "Get this description", handle: s.describe, open: true},
		{method: get, path: "/stats", summary: "Count salt-api's requests", handle: s.showStats},
		{method: get, path: "/app/{page...}", summary: "Get the page that the app setting names", handle: s.app, open: true, raw: true},
		{method: get, path: "/static/{file...}", summary: "Get a file of the static folder", handle: s.static, open: true, raw: true},
	}...)
}

// placed returns where a route is, since settings can move some.
func (s *Server) placed(path string) string {
	for usual, chosen := range map[string]string{"/app/": s.cfg.AppPath, "/static/": s.cfg.StaticPath, "/hook/": s.cfg.WebhookURL} {
		if rest, ok := strings.CutPrefix(path, usual); ok {
			return chosen + "/" + rest
		}
	}
	return path
}

// patterns returns the paths that lead to a route. As in Salt, a final slash makes no difference.
func patterns(path string) []string {
	switch {
	case strings.HasSuffix(path, "...}"):
		return []string{path, path[:strings.LastIndex(path, "/")]}
	case strings.HasSuffix(path, "/"):
		return []string{path + "{$}"}
	}
	return []string{path, path + "/{$}"}
}
