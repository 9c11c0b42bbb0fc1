package jobs

import (
	"fmt"
	"os"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// maxBacklog is how many bytes of results wait in memory for one caller, such as a command whose output is paged.
const maxBacklog = 16 << 20

// A backlog is a queue of outcomes. Past maxBacklog large ones wait in a file, unless that cannot be written.
type backlog struct {
	newFile func() (*os.File, error)

	queue    []waiting
	inMemory int
	file     *os.File
	written  int64
}

type waiting struct {
	outcome      *wire.Outcome
	offset, size int64 // of the outcome in the file; size is 0 if it is in memory
}

func (b *backlog) isEmpty() bool { return len(b.queue) == 0 }

func (b *backlog) add(outcomes []*wire.Outcome) {
	for _, outcome := range outcomes {
		next, size := waiting{outcome: outcome}, len(outcome.GetResult().GetValue())
		if size <= wire.MaxUnasked || b.inMemory < maxBacklog || b.spill(&next) != nil {
			b.inMemory += size
		}
		b.queue = append(b.queue, next)
	}
}

func (b *backlog) spill(w *waiting) (err error) {
	if b.file == nil {
		if b.file, err = b.newFile(); err != nil {
			return err
		}
	}
	packed, err := proto.Marshal(w.outcome)
	if err == nil {
		_, err = b.file.WriteAt(packed, b.written)
	}
	if err == nil {
		*w = waiting{offset: b.written, size: int64(len(packed))}
		b.written += w.size
	}
	return err
}

// take returns the oldest outcomes, reading at most about maxBurst from the file.
func (b *backlog) take() (outcomes []*wire.Outcome, err error) {
	outcomes = make([]*wire.Outcome, 0, len(b.queue))
	for read := int64(0); len(outcomes) < len(b.queue) && read < maxBurst; {
		next := b.queue[len(outcomes)]
		if read += next.size; next.size == 0 {
			b.inMemory -= len(next.outcome.GetResult().GetValue())
		} else if next.outcome, err = b.read(next); err != nil {
			return nil, fmt.Errorf("reading returns that waited on the master's disk: %w", err)
		}
		outcomes = append(outcomes, next.outcome)
	}
	clear(b.queue[:len(outcomes)])
	if b.queue = b.queue[len(outcomes):]; b.isEmpty() {
		b.discard()
	}
	return outcomes, nil
}

func (b *backlog) read(w waiting) (*wire.Outcome, error) {
	packed, outcome := make([]byte, w.size), &wire.Outcome{}
	if _, err := b.file.ReadAt(packed, w.offset); err != nil {
		return nil, err
	}
	return outcome, proto.Unmarshal(packed, outcome)
}

func (b *backlog) discard() {
	if b.file != nil {
		_ = b.file.Close() // It has no name, so this frees it.
	}
	*b = backlog{newFile: b.newFile}
}
