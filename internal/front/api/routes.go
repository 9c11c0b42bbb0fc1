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
	return []route{
		{method: get, path: "/login", summary: "Ask how to log in", handle: askToLogIn, open: true},
		{method: post, path: "/login", summary: "Log in, and get a token and a cookie", handle: logIn, open: true},
		{method: post, path: "/token", summary: "Log in, and get only a token", handle: makeToken, open: true},
		{method: post, path: "/logout", summary: "Revoke the token", handle: s.logOut},
		{method: get, path: "/stats", summary: "Count salt-api's requests", handle: s.showStats},
		{method: get, path: s.cfg.AppPath + "/{page...}", summary: "Get the page that the app setting names", handle: s.app, open: true, raw: true},
		{method: get, path: s.cfg.StaticPath + "/{file...}", summary: "Get a file of the static folder", handle: s.static, open: true, raw: true},
	}
}

// patterns returns the paths that lead to a route. As in Salt, a final slash makes no difference.
func (r route) patterns() []string {
	switch {
	case strings.HasSuffix(r.path, "...}"):
		return []string{r.path, r.path[:strings.LastIndex(r.path, "/")]}
	case strings.HasSuffix(r.path, "/"):
		return []string{r.path + "{$}"}
	}
	return []string{r.path, r.path + "/{$}"}
}
