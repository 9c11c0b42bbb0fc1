package access

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/brine-fleet/brine/internal/engine/clock"
	"github.com/brine-fleet/brine/internal/fleet/master/acl"
	"github.com/brine-fleet/brine/internal/fleet/master/audit"
	"github.com/brine-fleet/brine/internal/fleet/master/eauth"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// The kinds of audit entry that this package adds. A failed login is a refusal.
const (
	KindLogin  = "login"
	KindLogout = "logout"
)

// loginPatience bounds a login's wait for its turn, and then for its back end.
const loginPatience = 30 * time.Second

// These are all that a caller is told, whatever the cause.
var (
	ErrBadLogin = errors.New("authentication failed: wrong user name, password or back end")
	ErrBadToken = errors.New("authentication failed: the token is missing, wrong, expired or revoked")
)

// A Keeper logs users in and out, and tells who a caller is.
type Keeper struct {
	// Now is the clock of tokens and of failed logins. A test may replace it before the first call.
	Now func() time.Time

	policies   *Policies
	tokens     *tokens
	throttle   throttle
	signatures acl.Signatures
	audit      func(*wire.AuditEntry)
	log        *slog.Logger

	strangers *rate.Limiter // entries for callers who are no one, lest they push all others out of the record
	unentered atomic.Int64
}

// Open loads the tokens in a table.
func Open(policies *Policies, table *store.Table, signatures acl.Signatures, audit func(*wire.AuditEntry)) (*Keeper, error) {
	tokens, err := openTokens(table)
	return &Keeper{
		Now: clock.Now, policies: policies, tokens: tokens, signatures: signatures, audit: audit, log: policies.log,
		strangers: rate.NewLimiter(10, 1000),
	}, err
}

// A User is someone whose rights are limited, as the configuration has them at one moment.
type User struct {
	acl.Rights
	Name   string            // as jobs and the audit record have it
	Token  *wire.TokenRecord // for a local account it has only the name and the groups
	Perms  []data.Value      // the rules, as they were typed
	Listed bool              // some entry is for this user, if only an empty one, and the blacklist is not

	hash string // empty for a local account
	from *policy
}

// HasSameRules reports whether Again has found the configuration as it was.
func (u *User) HasSameRules(earlier *User) bool { return u.from == earlier.from }

// reserved returns the names under which the master and its operators act.
var reserved = sync.OnceValue(func() []string {
	names := []string{"root", "Reactor", "salt-call", "autosign", "succession", "migrate", strconv.Itoa(os.Geteuid())}
	if own, err := user.LookupId(strconv.Itoa(os.Geteuid())); err == nil {
		names = append(names, own.Username)
	}
	return names
})

// actingName keeps a back end's user from passing for root, a peer or the master itself in the record.
func actingName(eauth, user string) string {
	if eauth != "" && (slices.Contains(reserved(), user) || strings.Contains(user, ":")) {
		return eauth + ":" + user
	}
	return audit.UserName(user, false, "")
}

func (k *Keeper) userOf(p *policy, record *wire.TokenRecord, hash string) *User {
	name := record.GetUser()
	u := &User{Name: actingName(record.GetEauth(), name), Token: record, hash: hash, from: p}
	u.Barred, u.Signatures = p.barredModules, k.signatures
	switch {
	case p.barredUsers.HaveWhole(name) || p.barredUsers.HaveWhole(strings.ToLower(name)): // A directory takes any case.
	case hash == "":
		u.Rules, u.Perms, u.Listed = p.local.For(name, record.GetGroups(), true)
	default:
		u.Rules, u.Perms, u.Listed = p.backends[record.GetEauth()].users.For(name, record.GetGroups(), p.PermissiveACL)
	}
	return u
}

// AdmitsOthers reports whether anyone but root and the master's user could have a right.
func (k *Keeper) AdmitsOthers() bool {
	p := k.policies.current()
	return len(p.local)+len(p.backends) > 0
}

// Local returns a local account's user. groups is called only if they matter.
func (k *Keeper) Local(account string, groups func() []string) *User {
	p, record := k.policies.current(), &wire.TokenRecord{User: account}
	if p.local.HaveGroups() {
		record.Groups = groups()
	}
	return k.userOf(p, record, "")
}

// Bearer returns the user of a token, or ErrBadToken. In a cluster it needs a quorum, since the token may just have been revoked.
func (k *Keeper) Bearer(ctx context.Context, token string) (*User, error) {
	if len(token) != 2*tokenBytes {
		return nil, ErrBadToken
	} else if err := k.tokens.table.Sync(ctx); err != nil {
		return nil, err
	}
	return k.Again(&User{hash: hashOf(token)})
}

// Again returns a user with the rules that are in force now, or ErrBadToken if their token has ended.
func (k *Keeper) Again(u *User) (*User, error) {
	p := k.policies.current()
	if u.hash == "" {
		return k.userOf(p, u.Token, ""), nil
	}
	record, err := k.valid(u.hash)
	if err != nil {
		return nil, err
	} else if _, configured := p.backends[record.GetEauth()]; !configured {
		return nil, ErrBadToken
	}
	return k.userOf(p, record, u.hash), nil
}

// Check is Again for a caller who needs to know only whether the token has ended.
func (k *Keeper) Check(u *User) (err error) {
	if u.hash != "" {
		_, err = k.valid(u.hash)
	}
	return err
}

func (k *Keeper) valid(hash string) (*wire.TokenRecord, error) {
	record, err := k.tokens.find(hash)
	if err == nil && (record == nil || k.hasExpired(record)) {
		err = ErrBadToken
	}
	return record, err
}

// Login checks a password, and returns a new token and its user. caller is the local account that
// passes the request on; an address is only that account's word, so it counts only for that account.
func (k *Keeper) Login(ctx context.Context, request *wire.LoginRequest, caller string) (token string, _ *User, err error) {
	ctx, cancel := context.WithTimeout(ctx, loginPatience)
	defer cancel()
	p, address := k.policies.current(), wire.Clip(request.GetAddress(), wire.MaxName)
	record := &wire.TokenRecord{User: request.GetUser(), Eauth: request.GetEauth(), Address: address}
	from := "through " + caller
	if address != "" {
		from = "from " + address + " " + from
	}
	done, err := k.throttle.admit(ctx, k.Now, wire.Clip(record.GetUser(), wire.MaxNotice), caller+" "+networkOf(address))
	if err == nil {
		record.Groups, err = k.authenticate(ctx, p, request)
		done(err == nil)
	}
	if err != nil {
		name := actingName(wire.Clip(record.GetEauth(), wire.MaxName), wire.Clip(record.GetUser(), wire.MaxName))
		k.RefuseStranger(&wire.AuditEntry{User: name, Verified: "nobody", Detail: fmt.Sprintf("login %s: %v", from, err)})
		return "", nil, err
	}
	life := p.TokenExpire
	if asked := request.GetExpireMs(); asked > 0 && asked < life.Milliseconds() {
		life = time.Duration(asked) * time.Millisecond
	}
	now := k.Now()
	record.StartUs, record.ExpireUs = now.UnixMicro(), now.Add(life).UnixMicro()
	if token, err = k.tokens.issue(record); err != nil {
		return "", nil, fmt.Errorf("the token could not be stored: %w", err)
	}
	u := k.userOf(p, record, hashOf(token))
	k.audit(&wire.AuditEntry{Kind: KindLogin, User: u.Name, Verified: record.GetEauth() + ":" + record.GetUser(), Detail: "token " + u.hash[:12] + ", " + from})
	return token, u, nil
}

// ErrNoVerdict refuses a login that its back end could not check.
var ErrNoVerdict = errors.New("the login could not be checked; the master's log has the cause")

func (k *Keeper) authenticate(ctx context.Context, p *policy, request *wire.LoginRequest) ([]string, error) {
	b, configured := p.backends[request.GetEauth()]
	if !configured {
		return nil, ErrBadLogin
	}
	groups, err := b.Authenticate(ctx, request.GetUser(), request.GetPassword())
	if err == nil {
		return groups, nil
	}
	level, told := slog.LevelError, ErrNoVerdict
	if errors.Is(err, eauth.ErrDenied) {
		level, told = slog.LevelWarn, ErrBadLogin
	}
	k.log.Log(ctx, level, "a login failed", "eauth", request.GetEauth(), "user", wire.Clip(request.GetUser(), wire.MaxName), "cause", err)
	return nil, told
}

// Logout revokes a user's token.
func (k *Keeper) Logout(u *User) error {
	if u.hash == "" {
		return ErrBadToken
	} else if err := k.tokens.remove(u.hash); err != nil {
		return err
	}
	k.audit(&wire.AuditEntry{Kind: KindLogout, User: u.Name, Detail: "token " + u.hash[:12]})
	return nil
}

// RefuseStranger enters the refusal of a caller who has no rights at all. In a flood of them, most are only counted.
func (k *Keeper) RefuseStranger(entry *wire.AuditEntry) {
	if !k.strangers.Allow() {
		k.unentered.Add(1)
		return
	}
	if count := k.unentered.Swap(0); count > 0 {
		k.audit(&wire.AuditEntry{Kind: audit.Gap, Detail: fmt.Sprintf("%d refusals of strangers came too fast to be entered", count)})
	}
	entry.Kind = audit.Refusal
	k.audit(entry)
}
