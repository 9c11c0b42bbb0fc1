// Package api is salt-api: Salt's REST interface, and the routes that Brine adds.
//
// It holds no rights. Each call goes to the master under its caller's token, and the master's
// one gate decides. Nothing is kept here, so any number may run, and each may restart at any time.
package api

import (
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"google.golang.org/grpc"

	"github.com/brine-fleet/brine/internal/builtin/wheel"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Server answers HTTP requests for one master.
type Server struct {
	cfg     *config.API
	log     *slog.Logger
	master  *grpc.ClientConn // for any of wire's clients
	access  wire.AccessClient
	control wire.ControlClient
	wheel   wire.WheelClient
	mux     *http.ServeMux
	stats   stats
	turns   chan struct{} // for strangers' large bodies

	jobFieldNames  []string
	wheelFunctions *fn.Registry // only for their signatures
}

// A request is one HTTP request, and the means to answer it.
type request struct {
	*http.Request
	server  *Server
	reply   *reply
	raw     []byte // the body
	hasTurn bool
	listed  bool // it comes from a site in cors_origin
	caller       // on an open route, nobody

	completed []data.Value // the results of the commands that have run
	notices   []string
}

// New returns a server. master is a connection from service.DialPublic.
func New(cfg *config.API, master *grpc.ClientConn, log *slog.Logger) (_ *Server, err error) {
	s := &Server{cfg: cfg, log: log, master: master, mux: http.NewServeMux(), turns: make(chan struct{}, maxLargeBodies)}
	s.control, s.access, s.stats.started = wire.NewControlClient(master), wire.NewAccessClient(master), time.Now()
	s.wheel, s.wheelFunctions, s.jobFieldNames = wire.NewWheelClient(master), wheel.New(), fn.ParamNames[jobFields]()
	defer func() {
		if recover() != nil { // That is how a ServeMux reports it.
			err = errors.New("rest_cherrypy: app_path, static_path or webhook_url is the path of another route")
		}
	}()
	for _, route := range s.routes() {
		for _, path := range patterns(s.placed(route.path)) {
			s.mux.Handle(route.method+" "+cfg.RootPrefix+path, s.handler(route))
		}
	}
	s.mux.Handle("OPTIONS /", s.handler(route{open: true, raw: true, handle: (*request).preflight}))
	s.mux.Handle("/", s.handler(route{open: true, raw: true, handle: s.unrouted}))
	return s, nil
}

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

func (s *Server) handler(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, received *http.Request) {
		defer s.stats.begin()()
		r := &request{Request: received, server: s, reply: &reply{ResponseWriter: w, patience: s.cfg.ClientTimeout}, caller: caller{ctx: received.Context()}}
		header := w.Header()
		header.Set("Cache-Control", "no-store")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("X-Frame-Options", "SAMEORIGIN") // In another site's frame, a user could be led to click.
		r.listed = r.allowListed()
		if err := r.answer(route); err != nil {
			r.sendError(err)
		}
		r.reply.extend() // The end of a stream that has long been silent is yet to be written.
		// The pattern, since a path or a query may hold a secret.
		s.log.Debug("answered a request", "route", r.Pattern, "status", r.reply.status, "user", r.user, "from", r.RemoteAddr)
	}
}

func (r *request) answer(route route) error {
	isPage := !route.raw && r.wantsApp()
	if !isPage { // First, so that a stranger's body is read only where it may hold a login.
		if err := r.admit(route); err != nil {
			return err
		}
	}
	defer r.endTurn()
	if err := r.read(); err != nil {
		return err
	} else if isPage {
		return r.server.app(r)
	}
	return route.handle(r)
}

// admit makes the checks that all routes share.
func (r *request) admit(route route) error {
	if accept := r.Header.Get("Accept"); !route.raw && negotiate(accept) == "" {
		return fail(http.StatusNotAcceptable, "replies are %s or %s, and the Accept header takes neither", jsonType, yamlType)
	}
	posts := route.method == http.MethodPost
	if (posts || !route.open) && r.mayBeForged(posts || route.acts) {
		return errOtherSite
	}
	if route.open {
		return nil
	}
	return r.authenticate(route.tokenInURL)
}

func (r *request) notFound() error {
	return fail(http.StatusNotFound, "The path '%s' was not found.", wire.Clip(r.URL.Path, 256))
}

// unrouted tells a wrong method from a wrong path.
func (s *Server) unrouted(r *request) error {
	if r.wantsApp() {
		return s.app(r)
	}
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		if _, pattern := s.mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "/" {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		return r.notFound()
	}
	r.reply.Header().Set("Allow", strings.Join(allowed, ", "))
	return fail(http.StatusMethodNotAllowed, "this path takes %s", strings.Join(allowed, " and "))
}
