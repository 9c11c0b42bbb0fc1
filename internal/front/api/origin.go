package api

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// allowListed adds the headers that let a site in cors_origin read a reply, and reports whether it is one.
func (r *request) allowListed() bool {
	origins, header := r.server.cfg.CORSOrigins, r.reply.Header()
	if len(origins) > 0 {
		header.Add("Vary", "Origin")
	}
	origin := r.Header.Get("Origin")
	if !slices.Contains(origins, origin) {
		return false
	}
	header.Set("Access-Control-Allow-Origin", origin)
	header.Set("Access-Control-Allow-Credentials", "true")
	header.Set("Access-Control-Expose-Headers", tokenHeader)
	return true
}

func (r *request) preflight() error {
	if r.Header.Get("Origin") != "" && !r.listed {
		return errOtherSite
	}
	header := r.reply.Header()
	header.Set("Access-Control-Allow-Methods", "GET, POST")
	header.Set("Access-Control-Allow-Headers", "Content-Type, Cache-Control, Last-Event-ID, X-Requested-With, "+tokenHeader)
	header.Set("Access-Control-Max-Age", "600")
	r.reply.WriteHeader(http.StatusNoContent)
	return nil
}

var errOtherSite error = &statusError{http.StatusForbidden, "a browser sent this request, and not for one of this server's own pages; " +
	"send the token in " + tokenHeader + ", or list the site under cors_origin"}

// mayBeForged reports whether another site may have made a browser send the request. Such a site can
// have the cookie sent, but cannot add a header. acts is whether the route does more than read.
func (r *request) mayBeForged(acts bool) bool {
	if r.listed || r.Header.Get(tokenHeader) != "" {
		return false
	}
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site != "same-origin" && site != "none"
	}
	// Browsers send that header only over TLS and to loopback.
	for _, name := range []string{"Origin", "Referer"} {
		if from := r.Header.Get(name); from != "" {
			u, err := url.Parse(from)
			return err != nil || u.Host != r.Host
		}
	}
	// A browser's POST always has an Origin, but a page can have an image fetched with no trace of itself.
	return acts && r.Method != http.MethodPost && strings.HasPrefix(r.UserAgent(), "Mozilla/")
}
