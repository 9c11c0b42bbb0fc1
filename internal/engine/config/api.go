package config

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/lang/data"
)

const apiSection = "rest_cherrypy"

// API is the configuration of salt-api. The tagged fields are keys of the master's rest_cherrypy section.
type API struct {
	Host       string `key:"host" default:"0.0.0.0"`
	Port       int    `key:"port" min:"1" max:"65535"`
	DisableSSL bool   `key:"disable_ssl"`
	SSLCrt     string `key:"ssl_crt"`
	SSLKey     string `key:"ssl_key"`
	SSLChain   string `key:"ssl_chain"`

	RootPrefix string `key:"root_prefix" default:"/"` // once loaded, it does not end in a slash
	App        string `key:"app"`
	AppPath    string `key:"app_path" default:"/app"`
	Static     string `key:"static"`
	StaticPath string `key:"static_path" default:"/static"`

	WebhookURL         string `key:"webhook_url" default:"/hook"`
	WebhookDisableAuth bool   `key:"webhook_disable_auth"`

	AbsentAsFalse *bool `key:"absent_as_false"` // nil for only in replies to browsers

	CORSOrigins    []string      `key:"cors_origin"`
	MaxBody        int           `key:"max_request_body_size" default:"1048576" min:"1024" max:"67108864"`
	MaxConnections int           `key:"max_connections" default:"16384" min:"1"`
	ClientTimeout  time.Duration `key:"client_timeout" default:"30" min:"0.1" max:"86400"`

	// These are set outside the section.
	Clients          []string
	PidFile, LogFile string

	BackEnds []string // those of external_auth
	Warnings []string
}

// cherryPyKeys are the keys that only tune Salt's web server.
const cherryPyKeys = "debug log_access_file log_error_file thread_pool socket_queue_size expire_responses collect_stats stats_disable_auth enable_sessions"

// LoadAPI returns the settings of salt-api in a master's configuration. An error is an *Error.
func LoadAPI(m *Master) (*API, error) {
	whole := &loader{role: "api", opts: m.Opts.Copy(), sources: m.sources}
	var outer struct {
		Section *data.Map `key:"rest_cherrypy"`
		Clients []string  `key:"netapi_enable_clients"`
		Logins  *data.Map `key:"external_auth"`
		PidFile string    `key:"api_pidfile" default:"/var/run/salt-api.pid" path:"rooted"`
		LogFile string    `key:"api_logfile" default:"/var/log/salt/api" path:"rooted"`
	}
	if err := whole.decode(&outer); err != nil {
		return nil, err
	}
	if outer.Section.Len() == 0 {
		return nil, &Error{File: data.Str(m.Opts.Value("conf_file")), Problem: apiSection + " is not set, so there is nothing to serve; give it at least a port"}
	}
	a := &API{Clients: outer.Clients, PidFile: outer.PidFile, LogFile: outer.LogFile}
	for name := range outer.Logins.All() {
		a.BackEnds = append(a.BackEnds, data.Str(name))
	}
	section := &loader{opts: outer.Section.Copy()}
	problem := section.decode(a)
	if problem == nil {
		problem = a.finish(section)
	}
	if fault, ok := errors.AsType[*Error](problem); ok {
		if !outer.Section.Has(fault.Key) {
			return nil, whole.badKey(apiSection, fault.Problem)
		}
		file, line := m.sources.find(m.Opts, []string{apiSection, fault.Key})
		return nil, whole.fail(file, line, apiSection+": "+fault.Problem)
	}
	for _, key := range outer.Section.Keys() {
		if name := data.Str(key); !slices.Contains(section.declared, name) && !slices.Contains(strings.Fields(cherryPyKeys), name) {
			warning := fmt.Sprintf("%s: %s: unknown key %q", m.Where(apiSection, name), apiSection, name)
			if meant := meantKey(name, section.declared, nil); meant != "" {
				warning += fmt.Sprintf("; did you mean %q?", meant)
			}
			a.Warnings = append(a.Warnings, warning)
		}
	}
	return a, nil
}

func (a *API) finish(l *loader) error {
	switch {
	case a.Port == 0:
		return l.badKey("port", "it is not set")
	case !a.DisableSSL && (a.SSLCrt == "" || a.SSLKey == ""):
		return l.badKey("ssl_crt", "set ssl_crt and ssl_key to a certificate and its key; or, behind a proxy that does TLS, set disable_ssl: True")
	}
	paths := map[string]*string{"root_prefix": &a.RootPrefix, "app_path": &a.AppPath, "static_path": &a.StaticPath, "webhook_url": &a.WebhookURL}
	for key, setting := range paths {
		*setting = strings.TrimSuffix(path.Clean("/"+*setting), "/")
		if (*setting == "" && key != "root_prefix") || (&url.URL{Path: *setting}).EscapedPath() != *setting {
			return l.badKey(key, fmt.Sprintf("got %q, want a plain path such as /name", data.Str(l.opts.Value(key))))
		}
	}
	for i, origin := range a.CORSOrigins {
		u, err := url.Parse(strings.ToLower(origin))
		if err != nil || u.Host == "" || strings.Contains(origin, "*") || strings.TrimSuffix(u.String(), "/") != u.Scheme+"://"+u.Host {
			return l.badKey("cors_origin", fmt.Sprintf("got %q, want a site such as https://example.com:8443, with no wildcard", origin))
		}
		a.CORSOrigins[i] = u.Scheme + "://" + u.Host
	}
	return nil
}
