package eauth

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-ldap/ldap/v3"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A directory checks a password by binding as its user.
type directory struct {
	URI      string        `key:"auth.ldap.uri"`
	Server   string        `key:"auth.ldap.server" default:"localhost"`
	Port     int           `key:"auth.ldap.port" min:"1" max:"65535"`
	TLS      bool          `key:"auth.ldap.tls"`
	StartTLS bool          `key:"auth.ldap.starttls"`
	NoVerify bool          `key:"auth.ldap.no_verify"`
	CAFile   string        `key:"auth.ldap.ca_file"`
	Timeout  time.Duration `key:"auth.ldap.timeout" default:"10" min:"0.1"`

	BaseDN       string `key:"auth.ldap.basedn"`
	Scope        int    `key:"auth.ldap.scope" default:"2" min:"0" max:"2"`
	BindDN       string `key:"auth.ldap.binddn"`
	BindPassword string `key:"auth.ldap.bindpw"`
	Filter       string `key:"auth.ldap.filter"`
	Anonymous    bool   `key:"auth.ldap.anonymous"`
	GroupsOnly   bool   `key:"auth.ldap.auth_by_group_membership_only"`

	ActiveDirectory  bool   `key:"auth.ldap.activedirectory"`
	FreeIPA          bool   `key:"auth.ldap.freeipa"`
	GroupOU          string `key:"auth.ldap.groupou" default:"Groups"`
	GroupClass       string `key:"auth.ldap.groupclass" default:"posixGroup"`
	GroupAttribute   string `key:"auth.ldap.groupattribute" default:"memberOf"`
	AccountAttribute string `key:"auth.ldap.accountattributename" default:"memberUid"`
	PersonType       string `key:"auth.ldap.persontype" default:"person"`
	GroupBaseDN      string `key:"auth.ldap.group_basedn"`
	GroupFilter      string `key:"auth.ldap.group_filter"`

	servers []ldapServer // in the order in which they are tried

	// Either bindName or userFilter is set.
	bindName, userFilter, groupFilter template
}

type ldapServer struct {
	address string
	ldaps   bool
	tls     *tls.Config
}

func badLDAP(key, problem string) error {
	return &config.KeyError{Key: "auth.ldap." + key, Problem: problem}
}

func newLDAP(opts *data.Map) (Backend, error) {
	d := &directory{}
	if err := config.Decode(d, opts); err != nil {
		return nil, err
	}
	return d, cmp.Or(d.readServers(), d.readTemplates())
}

func (d *directory) readServers() error {
	var roots *x509.CertPool
	if d.CAFile != "" {
		text, err := config.ReadGuarded(d.CAFile)
		if err != nil {
			return badLDAP("ca_file", err.Error())
		}
		if roots = x509.NewCertPool(); !roots.AppendCertsFromPEM(text) {
			return badLDAP("ca_file", d.CAFile+" holds no PEM certificate")
		}
	}
	add := func(host, port string, ldaps bool) {
		if port == "" || port == "0" {
			port = map[bool]string{false: ldap.DefaultLdapPort, true: ldap.DefaultLdapsPort}[ldaps]
		}
		settings := &tls.Config{ServerName: host, RootCAs: roots, InsecureSkipVerify: d.NoVerify}
		d.servers = append(d.servers, ldapServer{net.JoinHostPort(host, port), ldaps, settings})
	}
	for text := range strings.FieldsSeq(strings.ReplaceAll(d.URI, ",", " ")) {
		uri, err := url.Parse(text)
		if err != nil || (uri.Scheme != "ldap" && uri.Scheme != "ldaps") || uri.Hostname() == "" {
			return badLDAP("uri", "want ldap://HOST[:PORT] or ldaps://HOST[:PORT], or several with spaces between")
		}
		add(uri.Hostname(), uri.Port(), uri.Scheme == "ldaps")
	}
	if len(d.servers) == 0 {
		add(d.Server, strconv.Itoa(d.Port), d.TLS)
	}
	for _, server := range d.servers {
		if d.StartTLS && (d.TLS || server.ldaps) {
			return badLDAP("starttls", "it cannot be used with auth.ldap.tls or ldaps://")
		} else if d.TLS && !server.ldaps {
			return badLDAP("tls", "auth.ldap.uri has ldap://, so passwords would be sent in the clear; write ldaps://")
		}
	}
	return nil
}

func (d *directory) readTemplates() (err error) {
	switch {
	case d.Anonymous && d.GroupsOnly:
		return badLDAP("auth_by_group_membership_only", "with auth.ldap.anonymous it would admit users without checking their passwords")
	case d.BindDN == "" && (!d.Anonymous || d.BindPassword != ""):
		return badLDAP("binddn", "want a name with {{ username }} in it, or an account to search with and auth.ldap.bindpw")
	case d.BindDN != "" && d.BindPassword == "":
		if d.bindName, err = parseTemplate(d.BindDN); err != nil {
			return badLDAP("binddn", "without auth.ldap.bindpw, "+err.Error())
		}
	case strings.Contains(d.BindDN, "{{"):
		return badLDAP("binddn", "with auth.ldap.bindpw it names the account to search with, and cannot be a template")
	default:
		if d.userFilter, err = parseFilter(d.Filter); err != nil {
			return badLDAP("filter", err.Error())
		}
	}
	if d.FreeIPA && !d.ActiveDirectory {
		if d.groupFilter, err = parseFilter(d.GroupFilter); err != nil {
			return badLDAP("group_filter", err.Error())
		} else if d.GroupBaseDN == "" {
			return badLDAP("group_basedn", "auth.ldap.freeipa needs it")
		}
	}
	return nil
}

// A template is the pieces of text between which the user name goes.
// It is not Jinja, in which a filter could undo the name's escaping.
type template []string

func (t template) with(name string) string { return strings.Join(t, name) }

func parseTemplate(text string) (t template, err error) {
	for {
		before, rest, found := strings.Cut(text, "{{")
		expression, after, closed := strings.Cut(rest, "}}")
		t, text = append(t, before), after
		switch {
		case strings.Contains(before, "{%"), found && (!closed || strings.TrimSpace(expression) != "username"):
			return nil, errors.New("the only Jinja that it may hold is {{ username }}")
		case !found && len(t) == 1:
			return nil, errors.New("it must hold {{ username }}, or one password would fit every name")
		case !found:
			return t, nil
		}
	}
}

func parseFilter(text string) (template, error) {
	if text = strings.TrimSpace(text); !strings.HasPrefix(text, "(") {
		text = "(" + text + ")"
	}
	t, err := parseTemplate(text)
	if err == nil {
		_, err = ldap.CompileFilter(t.with("name"))
	}
	return t, err
}
