// Package feed holds, in memory only, the latest output of jobs that someone follows.
//
// Writers never wait for readers: the oldest output goes. Each piece carries its offset in its
// minion's output, so a reader sees any gap, wherever on the way it arose.
package feed

import (
	"math/rand/v2"
	"sync"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const (
	maxKept = 16 << 20
	// maxRead keeps a reply well within one message between members of a cluster.
	maxRead = 256 << 10
	// pieceCost is what a piece takes beside its text.
	pieceCost = 128
)

// A Feed is the latest output of one job. It is safe for concurrent use.
type Feed struct {
	id uint64

	mu      sync.Mutex
	pieces  []piece
	first   int64 // the number of pieces[0]
	size    int
	ends    map[string]int64 // by minion: the offset after its last piece
	dropped map[string]piece // by minion: stands for the last that was dropped
}

type piece struct {
	*wire.Output
	number int64
	own    bool // from a session of this master's
}

func (p piece) cost() int { return len(p.GetText()) + len(p.GetId()) + pieceCost }

// New returns an empty feed.
func New() *Feed {
	return &Feed{id: rand.Uint64(), ends: map[string]int64{}, dropped: map[string]piece{}}
}

// Put adds what is new in a piece of a minion's output.
func (f *Feed) Put(id string, output *wire.Output, own bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	text, _, end := output.After(f.ends[id])
	if end == f.ends[id] {
		return
	}
	f.ends[id] = end
	p := piece{&wire.Output{Id: id, Offset: end - int64(len(text)), Text: text}, f.first + int64(len(f.pieces)), own}
	f.pieces, f.size = append(f.pieces, p), f.size+p.cost()
	for f.size > maxKept {
		old := f.pieces[0]
		f.size -= old.cost()
		old.Output = &wire.Output{Id: old.GetId(), Offset: old.GetOffset() + int64(len(old.GetText()))}
		f.dropped[old.GetId()], f.pieces[0] = old, piece{}
		f.pieces, f.first = f.pieces[1:], f.first+1
	}
}

// Read returns some of what came after a position, which may be nil. For each minion whose output
// has been dropped since, a piece with no text comes first.
func (f *Feed) Read(after *wire.FeedPosition, ownOnly bool) *wire.OutputReply {
	f.mu.Lock()
	defer f.mu.Unlock()
	next, reply, size := int64(0), &wire.OutputReply{}, 0
	if after.GetFeed() == f.id {
		next = after.GetPieces()
	}
	add := func(p piece) {
		if p.number >= next && (p.own || !ownOnly) {
			reply.Output, size = append(reply.Output, p.Output), size+p.cost()
		}
	}
	if next < f.first {
		for _, p := range f.dropped {
			add(p)
		}
		next = f.first
	}
	end := f.first + int64(len(f.pieces))
	for ; next < end && size < maxRead; next++ {
		add(f.pieces[next-f.first])
	}
	reply.Position, reply.More = &wire.FeedPosition{Feed: f.id, Pieces: next}, next < end
	return reply
}
