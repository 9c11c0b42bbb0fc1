package eauth

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-ldap/ldap/v3"
)

// groups returns the groups of a user who has just bound as boundAs.
func (d *directory) groups(conn *ldap.Conn, user, boundAs string) (names []string, err error) {
	switch {
	case d.ActiveDirectory:
		names, err = d.activeDirectoryGroups(conn, user, boundAs)
	case d.FreeIPA:
		names, err = d.freeIPAGroups(conn, user)
	case d.BaseDN != "":
		names, err = d.posixGroups(conn, user, boundAs)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" }), err
}

func filterFor(attribute, value, class string) string {
	return fmt.Sprintf("(&(%s=%s)(objectClass=%s))", attribute, ldap.EscapeFilter(value), class)
}

// searchGroups takes a missing base for an empty one, since a directory need not have groups.
func (d *directory) searchGroups(conn *ldap.Conn, base, filter string) ([]*ldap.Entry, error) {
	found, err := conn.Search(&ldap.SearchRequest{
		BaseDN: base, Scope: ldap.ScopeWholeSubtree, Filter: filter, Attributes: []string{"cn", d.AccountAttribute, d.GroupAttribute},
	})
	if ldap.IsErrorWithCode(err, ldap.LDAPResultNoSuchObject) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return found.Entries, nil
}

// posixGroups finds the groups that list the user, or the user's own entry and the groups that it lists.
func (d *directory) posixGroups(conn *ldap.Conn, user, boundAs string) (names []string, err error) {
	base := d.BaseDN
	if d.GroupOU != "" {
		base = "ou=" + d.GroupOU + "," + base
	}
	entries, err := d.searchGroups(conn, base, filterFor(d.AccountAttribute, user, d.GroupClass))
	for _, entry := range entries {
		switch {
		case sameDN(entry.DN, boundAs): // Its cn is no group, and users can often change their own.
			for _, group := range entry.GetEqualFoldAttributeValues(d.GroupAttribute) {
				names = append(names, leafOf(group))
			}
		case slices.Contains(entry.GetEqualFoldAttributeValues(d.AccountAttribute), user):
			names = append(names, entry.GetEqualFoldAttributeValue("cn"))
		}
	}
	return names, err
}

func (d *directory) activeDirectoryGroups(conn *ldap.Conn, user, boundAs string) (names []string, err error) {
	dn := boundAs
	if d.bindName != nil { // It is seldom a DN.
		dn, err = findOne(conn, d.BaseDN, ldap.ScopeWholeSubtree, filterFor(d.AccountAttribute, user, d.PersonType))
		if errors.Is(err, noEntry{}) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	entries, err := d.searchGroups(conn, d.BaseDN, filterFor("member", dn, d.GroupClass))
	for _, entry := range entries {
		names = append(names, entry.GetEqualFoldAttributeValue("cn"))
	}
	return names, err
}

func (d *directory) freeIPAGroups(conn *ldap.Conn, user string) (names []string, err error) {
	entries, err := d.searchGroups(conn, d.GroupBaseDN, d.groupFilter.with(ldap.EscapeFilter(user)))
	for _, entry := range entries {
		members := slices.Concat(entry.GetEqualFoldAttributeValues(d.AccountAttribute), entry.GetEqualFoldAttributeValues(d.GroupAttribute))
		if slices.ContainsFunc(members, func(member string) bool { return leafOf(member) == user }) {
			names = append(names, leafOf(entry.DN))
		}
	}
	return names, err
}

// leafOf returns ops for cn=ops,dc=example, and text that is not a DN as it is.
func leafOf(text string) string {
	dn, err := ldap.ParseDN(text)
	if err != nil || len(dn.RDNs) == 0 || len(dn.RDNs[0].Attributes) == 0 {
		return text
	}
	return dn.RDNs[0].Attributes[0].Value
}

func sameDN(a, b string) bool {
	first, firstErr := ldap.ParseDN(a)
	second, secondErr := ldap.ParseDN(b)
	return firstErr == nil && secondErr == nil && first.EqualFold(second)
}
