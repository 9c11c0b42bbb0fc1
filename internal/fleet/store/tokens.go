package store

import "strings"

// tokensTable has a new id for every login, so even a cluster keeps no tombstones in it. That is safe
// because members read it where it is stored, and do not follow it.
const tokensTable = "tokens"

// Tokens returns the table of users' tokens, by their hashes.
func (s *Store) Tokens() *Table { return s.table(tokensTable) }

func isToken(subject string) bool { return strings.HasPrefix(subject, tablesPrefix+tokensTable+".") }
