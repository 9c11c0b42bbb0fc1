// Package fetch is the one HTTP client. It verifies certificates, except for a destination that
// its caller names, and keeps credentials out of its errors.
package fetch

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/brine-fleet/brine/internal/lang/data"
)

const maxRedirects = 10

// Options are the settings of a client. Start from OptionsFrom, then change what one call needs.
type Options struct {
	ProxyHost     string        `key:"proxy_host"` // if empty, the environment's proxy is used
	ProxyPort     int           `key:"proxy_port"`
	ProxyUser     string        `key:"proxy_username"`
	ProxyPassword string        `key:"proxy_password"`
	NoProxy       []string      `key:"no_proxy"`
	CABundle      string        `key:"ca_bundle"` // a PEM file that replaces the host's authorities
	Connect       time.Duration `key:"http_connect_timeout"`
	Timeout       time.Duration `key:"http_request_timeout"` // for the whole exchange, with its body
	MaxBody       int           `key:"http_max_body"`

	CertFile, KeyFile string // the client's certificate; KeyFile may be empty if CertFile holds both
}

// OptionsFrom reads Salt's keys from a configuration, which may be nil.
func OptionsFrom(opts *data.Map) (Options, error) {
	o := Options{Connect: 20 * time.Second, Timeout: time.Hour, MaxBody: 100 << 30}
	for field, dest := range reflect.ValueOf(&o).Elem().Fields() {
		if key, ok := field.Tag.Lookup("key"); ok && data.Truthy(opts.Value(key)) {
			if err := data.Assign(dest, opts.Value(key)); err != nil {
				return o, fmt.Errorf("%s: %w", key, err)
			}
		}
	}
	return o, nil
}

// A Request is one exchange.
type Request struct {
	Method         string // GET if empty
	URL            string // it may hold a user and a password
	Header         http.Header
	Body           io.Reader
	User, Password string
	// Unverified skips the certificate check for URL's host and port, but not for a redirect elsewhere.
	Unverified bool
}

// Do sends a request and follows redirects. No status is an error. The caller closes the body.
func Do(ctx context.Context, o Options, r Request) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, r.Body)
	if _, badURL := errors.AsType[*url.Error](err); badURL { // Its text may quote a password.
		return nil, fmt.Errorf("%s: not a valid URL", Redact(r.URL))
	} else if err != nil {
		return nil, err
	}
	for name, values := range r.Header {
		request.Header[http.CanonicalHeaderKey(name)] = values
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	if r.User != "" || r.Password != "" {
		request.SetBasicAuth(r.User, r.Password)
	}
	unverified := ""
	if r.Unverified {
		unverified = r.URL
	}
	client, err := o.Client(unverified)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Redact(r.URL), Cause(err))
	}
	response.Body = http.MaxBytesReader(nil, response.Body, int64(o.MaxBody))
	return response, nil
}

// Client returns a client for a library that needs one; pass its errors through Cause.
// If unverified is a URL, the certificate of that host and port alone is not checked.
func (o Options) Client(unverified string) (*http.Client, error) {
	secure, err := o.tlsConfig()
	if err != nil {
		return nil, err
	}
	t := &transport{verified: &http.Transport{
		Proxy:               o.proxy(),
		DialContext:         (&net.Dialer{Timeout: o.Connect}).DialContext,
		TLSClientConfig:     secure,
		TLSHandshakeTimeout: o.Connect,
		DisableKeepAlives:   true, // A client is made for one exchange, and must leave nothing open.
		DisableCompression:  true, // A file must arrive as it is published, or its hash differs.
	}}
	if u, err := url.Parse(unverified); err == nil && u.Host != "" {
		t.exempt, t.unverified = u.Host, t.verified.Clone()
		t.unverified.TLSClientConfig.InsecureSkipVerify = true
	}
	return &http.Client{Transport: t, Timeout: o.Timeout, CheckRedirect: checkRedirect}, nil
}

func (o Options) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if o.CABundle != "" {
		pem, err := os.ReadFile(o.CABundle)
		if err != nil {
			return nil, fmt.Errorf("ca_bundle: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("ca_bundle: %s holds no certificate", o.CABundle)
		}
	}
	if o.CertFile != "" {
		if o.KeyFile == "" {
			o.KeyFile = o.CertFile
		}
		certificate, err := tls.LoadX509KeyPair(o.CertFile, o.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

func (o Options) proxy() func(*http.Request) (*url.URL, error) {
	config := httpproxy.FromEnvironment()
	if o.ProxyHost != "" && o.ProxyPort != 0 {
		proxy := url.URL{Scheme: "http", Host: net.JoinHostPort(o.ProxyHost, strconv.Itoa(o.ProxyPort))}
		if o.ProxyUser != "" {
			proxy.User = url.UserPassword(o.ProxyUser, o.ProxyPassword)
		}
		config = &httpproxy.Config{HTTPProxy: proxy.String(), HTTPSProxy: proxy.String()}
	}
	config.NoProxy += "," + strings.Join(o.NoProxy, ",")
	choose := config.ProxyFunc()
	return func(r *http.Request) (*url.URL, error) { return choose(r.URL) }
}

type transport struct {
	verified, unverified *http.Transport
	exempt               string
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if t.unverified != nil && r.URL.Host == t.exempt {
		return t.unverified.RoundTrip(r)
	}
	return t.verified.RoundTrip(r)
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	switch {
	case len(earlier) > maxRedirects:
		return fmt.Errorf("more than %d redirects", maxRedirects)
	case earlier[len(earlier)-1].URL.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("refused a redirect from HTTPS to plain HTTP")
	}
	next.Header.Del("Referer") // It would carry the query, which may hold a token.
	if next.URL.Host != earlier[0].URL.Host {
		maps.DeleteFunc(next.Header, func(name string, _ []string) bool { return !isHarmless(name) })
	}
	return nil
}

// isHarmless reports whether a header may follow a redirect to another host. Any other may hold a token.
func isHarmless(header string) bool {
	return slices.Contains([]string{"Accept", "Content-Type", "Git-Protocol", "If-Modified-Since", "If-None-Match", "Range", "User-Agent"}, header)
}

// Cause strips from a client's error the URL that it quotes.
func Cause(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

// Redact returns a URL without its user, password and query. The URL need not be well formed.
func Redact(address string) string {
	scheme, rest, ok := strings.Cut(address, "://")
	if !ok {
		return address
	}
	if u, err := url.Parse(address); err == nil {
		u.User, u.RawQuery, u.Fragment = nil, "", ""
		return u.String()
	}
	rest, _, _ = strings.Cut(rest[strings.LastIndex(rest, "@")+1:], "?")
	return scheme + "://" + rest
}
