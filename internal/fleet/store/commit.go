package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"
)

const (
	// A batch has a fixed cost of several syncs, so a few messages are quicker one by one.
	minBatch = 8

	// messageWeight is the bytes that take as long to store as one more message of a batch.
	messageWeight = 8 << 10

	tombstoneTTL = "1m"

	// JetStream's codes for a subject that is not at the expected revision, and for a batch that it has had before.
	codeWrongRevision, codeRevisionInFlight, codeBatchRepeated = 10071, 10164, 10201
)

// A result is what became of a commit's writes to one subject.
type result struct {
	sequence uint64 // of its last message
	conflict bool
}

func (w *writer) commit(writes []write) (_ map[string]result, err error) {
	defer func(began time.Time) { w.commits.Ended(began, err) }(time.Now())
	merged, bytes := w.merge(writes)
	var messages []*nats.Msg
	for _, each := range merged {
		messages = append(messages, w.messagesFor(each)...)
	}
	if err := cmp.Or(w.store.Failure(), checkRoom(w.store.dir, bytes)); err != nil {
		return nil, err
	}
	// Chunks must be atomic: half of a payload would spoil all that is appended after it.
	atomic := len(messages) > len(merged) || len(messages) >= minBatch
	results := make(map[string]result, len(merged))
	if err := w.publish(messages, atomic, bytes, results); err != nil {
		w.witness = nil // It is unknown what the stream holds now.
		return nil, cmp.Or(w.store.Failure(), err)
	}
	if w.witness != nil {
		for _, each := range merged {
			w.witness.note(each.subject, each.payload)
			w.witness.Sequence = results[each.subject].sequence
		}
		_ = w.witness.save() // An older testimony is still true.
	}
	return results, nil
}

// merge leaves one write for each subject. A mark goes last, so that it follows all that came before it.
func (w *writer) merge(writes []write) (merged []write, bytes int) {
	places, parts := map[string]int{}, map[int][][]byte{}
	for _, each := range writes {
		bytes += len(each.payload)
		switch i, seen := places[each.subject]; {
		case !seen:
			places[each.subject], merged = len(merged), append(merged, each)
		case w.appends():
			parts[i] = append(parts[i], each.payload)
		default:
			merged[i] = each
		}
	}
	for i, later := range parts {
		merged[i].payload = slices.Concat(append([][]byte{merged[i].payload}, later...)...)
	}
	if i, marked := places[w.mark]; marked {
		merged = append(slices.Delete(merged, i, i+1), write{subject: w.mark})
	}
	return merged, bytes
}

func (w *writer) messagesFor(each write) (messages []*nats.Msg) {
	shared := w.store.replica != nil
	add := func(chunk []byte) nats.Header {
		header := nats.Header{}
		if shared {
			header.Set(jetstream.MsgIDHeader, rand.Text()) // It makes a second attempt harmless.
		}
		if each.conditional {
			header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(each.revision, 10))
		}
		messages = append(messages, &nats.Msg{Subject: each.subject, Header: header, Data: chunk})
		return header
	}
	for chunk := range slices.Chunk(each.payload, chunkSize) {
		add(chunk)
	}
	if len(messages) == 0 {
		// A shared table keeps its tombstones, for a member that comes back after any time.
		if header := add(nil); !shared || w.appends() || isToken(each.subject) {
			header.Set(jetstream.MsgTTLHeader, tombstoneTTL)
		}
	}
	return messages
}

// publish returns once all the messages are synced, or are known to conflict.
func (w *writer) publish(messages []*nats.Msg, atomic bool, bytes int, results map[string]result) error {
	if atomic {
		err := w.store.attempt(bytes+len(messages)*messageWeight, func(ctx context.Context) error {
			last, err := w.publishBatch(ctx, messages)
			for i := 0; err == nil && i < len(messages); i++ {
				results[messages[i].Subject] = result{sequence: last - uint64(len(messages)-1-i)}
			}
			return err
		})
		if !isConflict(err) {
			return err
		}
		// One by one, JetStream tells which of them conflict.
	}
	for _, message := range messages {
		err := w.store.attempt(len(message.Data), func(ctx context.Context) error {
			ack, err := w.store.js.PublishMsg(ctx, message, jetstream.WithRetryAttempts(0))
			if err == nil {
				results[message.Subject] = result{sequence: ack.Sequence}
			}
			return err
		})
		if isConflict(err) {
			results[message.Subject] = result{conflict: true}
		} else if err != nil {
			return err
		}
	}
	return nil
}

// publishBatch returns the sequence number of the last message, even if an earlier attempt stored it.
func (w *writer) publishBatch(ctx context.Context, messages []*nats.Msg) (uint64, error) {
	deadline, _ := ctx.Deadline()
	ack, err := jetstreamext.PublishMsgBatch(ctx, w.store.js, messages, jetstreamext.BatchFlowControl{AckFirst: true, AckTimeout: time.Until(deadline)})
	if err == nil {
		return ack.Sequence, nil
	} else if codeOf(err) != codeBatchRepeated {
		return 0, err
	}
	// That attempt may yet be lost with its leader. This can only be acknowledged as its duplicate.
	last := messages[len(messages)-1]
	duplicate, failure := w.store.js.Publish(ctx, last.Subject, nil,
		jetstream.WithMsgID(last.Header.Get(jetstream.MsgIDHeader)), jetstream.WithExpectLastSequence(math.MaxInt64))
	if failure != nil {
		return 0, err
	}
	return duplicate.Sequence, nil
}

func codeOf(err error) jetstream.ErrorCode {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return refusal.ErrorCode
	}
	return 0
}

func isConflict(err error) bool {
	return codeOf(err) == codeWrongRevision || codeOf(err) == codeRevisionInFlight
}
