package data

import "hash/maphash"

// A Bag answers Python's "in" quickly, for values of any kind. The zero Bag is empty.
type Bag struct{ byHash map[uint64][]Value }

// Add reports whether v is new to the bag. v must not change afterwards.
func (b *Bag) Add(v Value) bool {
	sum := hashOf(v, 0)
	if Contains(b.byHash[sum], v) {
		return false
	}
	if b.byHash == nil {
		b.byHash = map[uint64][]Value{}
	}
	b.byHash[sum] = append(b.byHash[sum], v)
	return true
}

// Has reports whether the bag holds a value that is Equal to v.
func (b *Bag) Has(v Value) bool { return Contains(b.byHash[hashOf(v, 0)], v) }

var bagSeed = maphash.MakeSeed()

// hashedDepth is how far hashOf looks into a value. Equal tells apart those that differ only below.
const hashedDepth = 4

func hashOf(v Value, depth int) (sum uint64) {
	m, isMap := v.(*Map)
	items, isSequence := Items(v)
	switch {
	case !isMap && !isSequence:
		return maphash.Comparable(bagSeed, hashKey(v))
	case depth == hashedDepth:
		return 0
	}
	for key, value := range m.All() { // A sum, since the order of keys does not count.
		sum += maphash.Comparable(bagSeed, [2]uint64{hashOf(key, depth+1), hashOf(value, depth+1)})
	}
	for _, item := range items {
		sum = sum*31 + hashOf(item, depth+1)
	}
	return sum
}
