// Package wire defines the messages that Brine's processes exchange and store.
package wire

//go:generate go run github.com/bufbuild/buf/cmd/buf@v1.75.0 generate

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// The protocol's version, and the oldest that a master accepts.
const (
	Version    = 1
	MinVersion = 1
)

// Limits on encoded sizes, in bytes.
const (
	MaxGrains  = 1000 << 10
	MaxMine    = 1000 << 10 // all of one minion's entries
	MaxValue   = 64 << 20   // a job's arguments, or one return
	MaxMessage = MaxValue + 1<<20
	MaxUnasked = 16 << 10 // a larger return is offered first
	MaxNotice  = 8 << 10
	MaxName    = 64 // of an outputter or a version
)

// maxNotices keeps the notices of the largest value within MaxMessage.
const maxNotices = 100

// GrainsHash identifies a set of packed grains.
func GrainsHash(packed []byte) []byte {
	sum := sha256.Sum256(packed)
	return sum[:16]
}

// NewCall encodes a function's name and arguments.
func NewCall(function string, args fn.Args) (*Call, error) {
	call := &Call{Function: Text(function)}
	var positionalErr, keywordErr error
	if len(args.Positional) > 0 {
		call.Positional, positionalErr = data.Pack(data.Tuple(args.Positional))
	}
	if args.Keyword.Len() > 0 {
		call.Keyword, keywordErr = data.Pack(args.Keyword)
	}
	return call, errors.Join(positionalErr, keywordErr)
}

// Args decodes the call's arguments.
func (c *Call) Args() (args fn.Args, err error) {
	if len(c.GetPositional()) > 0 {
		list, err := data.Unpack(c.GetPositional())
		if err != nil {
			return args, err
		}
		args.Positional, _ = data.Items(list)
	}
	if len(c.GetKeyword()) > 0 {
		args.Keyword, err = data.UnpackMap(c.GetKeyword())
	}
	return args, err
}

// EncodeResult encodes a result of any size.
func EncodeResult(result fn.Result, notices []string) (*Result, error) {
	packed, err := data.Pack(result.Value)
	encoded := &Result{Value: packed, Retcode: int32(result.Retcode), Outputter: result.Outputter}
	for _, notice := range notices {
		encoded.Notices = append(encoded.Notices, Text(notice))
	}
	return encoded, err
}

// NewResult encodes a minion's result. One that cannot be sent becomes a failure that says why.
func NewResult(result fn.Result, notices []string) *Result {
	encoded, err := EncodeResult(result, notices)
	if size := len(encoded.GetValue()); size > MaxValue {
		err = fmt.Errorf("it is %d MiB, and the limit is %d MiB", size>>20, MaxValue>>20)
	}
	if err != nil {
		return NewResult(fn.Result{Value: "ERROR: The function ran, but its result cannot be sent: " + err.Error(), Retcode: 1}, notices)
	}
	return encoded.Clipped()
}

// Clipped returns the result with all but its value cut down to the limits. It is nil if r is.
func (r *Result) Clipped() *Result {
	if r == nil {
		return nil
	}
	clipped := &Result{Value: r.GetValue(), Retcode: r.GetRetcode(), Outputter: Clip(r.GetOutputter(), MaxName)}
	for i, notice := range r.GetNotices() {
		if i == maxNotices-1 && len(r.GetNotices()) > maxNotices {
			clipped.Notices = append(clipped.Notices, fmt.Sprintf("and %d more notices", len(r.GetNotices())-i))
			break
		}
		clipped.Notices = append(clipped.Notices, Clip(notice, MaxNotice))
	}
	return clipped
}

// IsLarge reports whether a minion offers the return, and sends it only when asked.
func (r *Return) IsLarge() bool { return len(r.GetResult().GetValue()) > MaxUnasked }

// Decode returns the result. One that cannot be read becomes a failure that says why.
func (r *Result) Decode() fn.Result { return r.decode(nil) }

func (r *Result) decode(shared *data.Interner) fn.Result {
	value, err := shared.Unpack(r.GetValue())
	if err != nil {
		return fn.Result{Value: "ERROR: The result cannot be read: " + err.Error(), Retcode: 1}
	}
	return fn.Result{Value: value, Retcode: int(r.GetRetcode()), Outputter: r.GetOutputter()}
}

// NewTarget encodes a target as it was typed.
func NewTarget(spec target.Spec) *Target {
	return &Target{Type: spec.Type, Expr: spec.Expr, Delimiter: spec.Delimiter}
}

// Spec decodes the target.
func (t *Target) Spec() target.Spec {
	return target.Spec{Type: t.GetType(), Expr: t.GetExpr(), Delimiter: t.GetDelimiter()}
}

// Text makes s fit for a protobuf string, which must be UTF-8.
func Text(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// Clip cuts text that is longer than limit bytes, and shows that it did.
func Clip(text string, limit int) string {
	const mark = "..."
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(mark)], "") + mark
}
