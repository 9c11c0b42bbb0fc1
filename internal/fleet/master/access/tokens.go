package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const (
	tokenBytes = 32

	// maxTokens is how many a user keeps. A sweep revokes the oldest beyond it.
	maxTokens = 10000
)

// tokens are stored under their hashes, so the store holds nothing that could be used as one.
type tokens struct {
	table *store.Table

	mu    sync.RWMutex
	known map[string]*wire.TokenRecord // all of a lone master's; nil in a cluster, where the store alone is believed
}

func openTokens(table *store.Table) (t *tokens, err error) {
	if t = (&tokens{table: table}); !table.Shared() {
		t.known, err = store.Load[wire.TokenRecord](table)
	}
	return t, err
}

// hashOf needs no salt and no stretching, since a token is 256 random bits.
func hashOf(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

func (t *tokens) issue(record *wire.TokenRecord) (string, error) {
	secret := make([]byte, tokenBytes)
	_, _ = rand.Read(secret) // It never fails.
	token := hex.EncodeToString(secret)
	if err := t.table.Put(hashOf(token), record).Wait(); err != nil {
		return "", err
	}
	if !t.table.Shared() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.known[hashOf(token)] = record
	}
	return token, nil
}

// find returns a token's record as this master has it now, or nil.
func (t *tokens) find(hash string) (*wire.TokenRecord, error) {
	if !t.table.Shared() {
		t.mu.RLock()
		defer t.mu.RUnlock()
		return t.known[hash], nil
	}
	record := &wire.TokenRecord{}
	if _, err := t.table.Get(hash, record); err != nil || record.GetUser() == "" {
		return nil, err
	}
	return record, nil
}

func (t *tokens) all(ctx context.Context) (map[string]*wire.TokenRecord, error) {
	if !t.table.Shared() {
		t.mu.RLock()
		defer t.mu.RUnlock()
		return maps.Clone(t.known), nil
	}
	if err := t.table.Sync(ctx); err != nil {
		return nil, err
	}
	return store.Load[wire.TokenRecord](t.table)
}

func (t *tokens) remove(hashes ...string) (err error) {
	pending := make([]store.Pending, len(hashes))
	t.mu.Lock()
	for i, hash := range hashes {
		delete(t.known, hash)
		pending[i] = t.table.Delete(hash)
	}
	t.mu.Unlock()
	for _, each := range pending {
		err = cmp.Or(err, each.Wait())
	}
	return err
}

// A Token is what may be shown of one.
type Token struct {
	*wire.TokenRecord
	ID string // the start of its hash

	hash string
}

func (k *Keeper) hasExpired(record *wire.TokenRecord) bool {
	return !k.Now().Before(time.UnixMicro(record.GetExpireUs()))
}

// Tokens returns those that have not expired, oldest first.
func (k *Keeper) Tokens(ctx context.Context) ([]Token, error) {
	live, _, err := k.sorted(ctx)
	return live, err
}

func (k *Keeper) sorted(ctx context.Context) (live []Token, expired []string, err error) {
	records, err := k.tokens.all(ctx)
	for hash, record := range records {
		if k.hasExpired(record) {
			expired = append(expired, hash)
		} else {
			live = append(live, Token{TokenRecord: record, ID: hash[:12], hash: hash})
		}
	}
	slices.SortFunc(live, func(a, b Token) int { return cmp.Compare(a.GetStartUs(), b.GetStartUs()) })
	return live, expired, err
}

// Revoke ends tokens, on every member of a cluster.
func (k *Keeper) Revoke(tokens []Token, by string) error {
	hashes := make([]string, len(tokens))
	for i, token := range tokens {
		hashes[i] = token.hash
	}
	if err := k.tokens.remove(hashes...); err != nil {
		return err
	}
	for _, token := range tokens {
		k.audit(&wire.AuditEntry{Kind: KindLogout, User: by, Detail: "revoked token " + token.ID + " of " + token.GetEauth() + ":" + token.GetUser()})
	}
	return nil
}

// Sweep removes the tokens that have expired, and the oldest of a user who has too many.
func (k *Keeper) Sweep(ctx context.Context) error {
	if k.tokens.table.Shared() && len(k.policies.current().backends) == 0 {
		return nil // Asking would cost every cluster a write.
	}
	live, expired, err := k.sorted(ctx)
	counts := map[[2]string]int{}
	var surplus []Token
	for _, token := range slices.Backward(live) {
		owner := [2]string{token.GetEauth(), token.GetUser()}
		if counts[owner]++; counts[owner] > maxTokens {
			surplus = append(surplus, token)
		}
	}
	return errors.Join(err, k.tokens.remove(expired...), k.Revoke(surplus, ""))
}
