package roster

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"slices"

	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// A larger pillar is held in memory only, so after a restart it is unknown until it is compiled again.
const maxStoredPillar = 1000 << 10

// SealWith sets the key that stored pillar is encrypted with. Until then, none is stored or restored.
func (r *Roster) SealWith(key []byte) error {
	block, err := aes.NewCipher(key)
	if err == nil {
		r.seal, err = cipher.NewGCMWithRandomNonce(block)
	}
	return err
}

// boundTo keeps one minion's stored pillar from being passed off as another's.
func boundTo(id string, key []byte) []byte { return slices.Concat(key, []byte(id)) }

// PillarHash identifies a packed pillar.
func PillarHash(packed []byte) []byte {
	sum := sha256.Sum256(packed)
	return sum[:]
}

// SetPillar stores the pillar that a minion has been sent.
func (r *Roster) SetPillar(id string, key, packed []byte) error {
	hash := PillarHash(packed)
	if m := r.Get(id); m != nil && bytes.Equal(m.PillarHash, hash) {
		return nil
	}
	values, err := r.strings.UnpackMap(packed)
	if err != nil {
		return err
	}
	record := &wire.PillarRecord{Owner: key}
	if r.keepFacts && r.seal != nil && len(packed) <= maxStoredPillar {
		record.Sealed = r.seal.Seal(nil, nil, packed, boundTo(id, key))
	}
	return r.update(id, key, func(m *Minion) []store.Pending {
		m.Pillar, m.PillarHash = values, hash
		if !r.keepFacts {
			return nil
		}
		return []store.Pending{r.store.Pillar.Put(id, record)}
	})
}

// restorePillar leaves unknown what it cannot decrypt, as after the key file was lost.
func (r *Roster) restorePillar(m *Minion, record *wire.PillarRecord) error {
	if r.seal == nil {
		return nil
	}
	packed, failure := r.seal.Open(nil, nil, record.GetSealed(), boundTo(m.ID, m.Key))
	var err error
	if failure == nil {
		m.PillarHash = PillarHash(packed)
		m.Pillar, err = r.strings.UnpackMap(packed)
	}
	return err
}
