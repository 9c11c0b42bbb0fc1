package wire

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A return that the master cannot receive would be sent again on every new session.
func TestEveryResultFitsInAMessage(t *testing.T) {
	notices := slices.Repeat([]string{strings.Repeat("é\xff", MaxNotice)}, 2*maxNotices)
	result := NewResult(fn.Result{Outputter: strings.Repeat("x", 1<<20)}, notices)
	encoded, err := proto.Marshal(&FromMinion{Message: &FromMinion_Return{&Return{Jid: "20240101000000000000", Result: result}}})
	if err != nil || len(encoded) > MaxMessage-MaxValue-16 {
		t.Errorf("all but the value takes %d bytes, %v", len(encoded), err)
	}
	if last := result.GetNotices()[maxNotices-1]; last != "and 101 more notices" || !proto.Equal(result, result.Clipped()) {
		t.Errorf("the last notice is %.40q, or clipping again changes the result", last)
	}
}

func TestAValueThatCannotBeSentBecomesAFailure(t *testing.T) {
	for cause, value := range map[string]data.Value{"the limit is 64 MiB": make([]byte, MaxValue), "cannot send a value": struct{}{}} {
		if got := NewResult(fn.Result{Value: value}, nil).Decode(); got.Retcode == 0 || !strings.Contains(data.Str(got.Value), cause) {
			t.Errorf("got %.200v, want a failure with %q", got, cause)
		}
	}
}

func TestEveryOutcomeButAReturnIsShownAsAFailure(t *testing.T) {
	for number := range Outcome_Kind_name {
		kind := Outcome_Kind(number)
		shown := (&Outcome{Kind: kind}).Shown("JID")
		text := data.Str(shown.Value)
		mayHaveRun := kind == Outcome_LOST || !kind.Final()
		if kind != Outcome_RETURNED && (shown.Retcode == 0 || !strings.HasPrefix(text, "Minion did not return. [") || strings.Contains(text, "lookup_jid JID") != mayHaveRun) {
			t.Errorf("%s is shown as %v", kind.Label(), shown)
		}
	}
}

func FuzzDecoders(f *testing.F) {
	for _, seed := range []string{"", "\x92\x01\xa1x", "\x81\xa1k\xc0", "\xdd\xff\xff\xff\xff", strings.Repeat("é", MaxName)} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, packed []byte) {
		for _, call := range []*Call{{Positional: packed}, {Keyword: packed}} {
			if args, err := call.Args(); err == nil {
				if _, err := NewCall("f", args); err != nil {
					t.Errorf("arguments that were read cannot be sent on: %v", err)
				}
			}
		}
		if _, err := data.Unpack(packed); err != nil && (&Result{Value: packed}).Decode().Retcode == 0 {
			t.Error("a result that cannot be read counts as a success")
		}
		if clipped := Clip(Text(string(packed)), MaxName); len(clipped) > MaxName || !utf8.ValidString(clipped) {
			t.Errorf("clipped to %q", clipped)
		}
	})
}
