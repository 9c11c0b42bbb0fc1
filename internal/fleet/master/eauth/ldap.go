package eauth

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"unicode"

	"github.com/go-ldap/ldap/v3"
	"golang.org/x/text/unicode/norm"
)

// Authenticate asks each server in turn, until one has an answer.
func (d *directory) Authenticate(ctx context.Context, user, password string) ([]string, error) {
	if !isPlainName(user) {
		return nil, denied("the user name has characters that a directory would ignore or replace")
	}
	var failures []error
	for _, server := range d.servers {
		groups, err := d.ask(ctx, server, user, password)
		if err == nil || errors.Is(err, ErrDenied) {
			return groups, err
		}
		failures = append(failures, fmt.Errorf("LDAP server %s: %w", server.address, err))
	}
	return nil, errors.Join(failures...)
}

// isPlainName refuses the look-alikes that a directory takes for another name, and access rules would not.
func isPlainName(user string) bool {
	return norm.NFKC.IsNormalString(user) && !strings.Contains(user, "  ") &&
		!strings.ContainsFunc(user, func(r rune) bool {
			return !unicode.IsPrint(r) || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
		})
}

func (d *directory) ask(ctx context.Context, server ldapServer, user, password string) (groups []string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, d.Timeout, fmt.Errorf("no answer within %v", d.Timeout))
	defer cancel()
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}()
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", server.address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = raw.Close() }) // The library takes no context.
	stream := raw
	if server.ldaps {
		secure := tls.Client(raw, server.tls)
		if err := secure.Handshake(); err != nil {
			return nil, err
		}
		stream = secure
	}
	conn := ldap.NewConn(stream, server.ldaps)
	conn.SetTimeout(2 * d.Timeout)
	conn.Start()
	defer conn.Close()
	if d.StartTLS {
		if err := conn.StartTLS(server.tls); err != nil {
			return nil, fmt.Errorf("starttls: %w", err)
		}
	}
	name, err := d.nameToBind(conn, user)
	if err != nil {
		return nil, err
	}
	if err := bindUser(conn, name, password); err != nil {
		return nil, err
	}
	if err := d.bindSearcher(conn); err != nil {
		return nil, err
	}
	if groups, err = d.groups(conn, user, name); err != nil {
		return nil, fmt.Errorf("looking up groups: %w", err)
	}
	return groups, nil
}

// bindSearcher binds as the master's own account, if it has one.
func (d *directory) bindSearcher(conn *ldap.Conn) error {
	if d.BindPassword == "" {
		return nil
	}
	if err := conn.Bind(d.BindDN, d.BindPassword); err != nil {
		return fmt.Errorf("binding with auth.ldap.binddn and auth.ldap.bindpw: %w", err)
	}
	return nil
}

func bindUser(conn *ldap.Conn, name, password string) error {
	err := conn.Bind(name, password)
	// Servers differ in how they report an unknown, locked or disabled account.
	if ldap.IsErrorAnyOf(err, ldap.LDAPResultInvalidCredentials, ldap.LDAPResultNoSuchObject, ldap.LDAPResultInvalidDNSyntax,
		ldap.LDAPResultInappropriateAuthentication, ldap.LDAPResultConstraintViolation, ldap.LDAPResultUnwillingToPerform) {
		return denied(err.Error())
	}
	return err
}

func (d *directory) nameToBind(conn *ldap.Conn, user string) (string, error) {
	if d.bindName != nil {
		return d.directName(user)
	}
	if err := d.bindSearcher(conn); err != nil {
		return "", err
	}
	return findOne(conn, d.BaseDN, d.Scope, d.userFilter.with(ldap.EscapeFilter(user)))
}

func (d *directory) directName(user string) (string, error) {
	around := d.bindName.with("")
	if strings.Contains(around, "=") {
		return d.bindName.with(ldap.EscapeDN(user)), nil
	}
	// Active Directory's NAME@DOMAIN and DOMAIN\NAME have no escapes.
	if strings.Contains(user, "=") || (around != "" && strings.ContainsAny(user, `@\`)) {
		return "", denied("the user name would choose another entry or domain")
	}
	return d.bindName.with(user), nil
}

// findOne returns the DN of the only entry that fits.
func findOne(conn *ldap.Conn, base string, scope int, filter string) (string, error) {
	const noAttributes = "1.1"
	found, err := conn.Search(&ldap.SearchRequest{BaseDN: base, Scope: scope, SizeLimit: 2, Filter: filter, Attributes: []string{noAttributes}})
	switch {
	case ldap.IsErrorWithCode(err, ldap.LDAPResultSizeLimitExceeded), err == nil && len(found.Entries) > 1:
		return "", denied("several entries fit the user name")
	case err != nil:
		return "", fmt.Errorf("searching %q: %w", base, err)
	case len(found.Entries) == 0 || found.Entries[0].DN == "":
		return "", noEntry{}
	}
	return found.Entries[0].DN, nil
}

type noEntry struct{}

func (noEntry) Error() string { return ErrDenied.Error() + ": no entry fits the user name" }
func (noEntry) Unwrap() error { return ErrDenied }
