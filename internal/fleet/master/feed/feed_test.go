package feed

import (
	"bytes"
	"testing"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// readAll returns, by minion, what a reader from the start is shown, and how many bytes it is told that it missed.
func readAll(f *Feed, ownOnly bool) (shown map[string]string, missed map[string]int64) {
	shown, missed = map[string]string{}, map[string]int64{}
	offsets := map[string]int64{}
	for reply := (&wire.OutputReply{More: true}); reply.GetMore(); {
		reply = f.Read(reply.GetPosition(), ownOnly)
		for _, output := range reply.GetOutput() {
			id := output.GetId()
			text, gap, end := output.After(offsets[id])
			shown[id], missed[id], offsets[id] = shown[id]+string(text), missed[id]+gap, end
		}
	}
	return shown, missed
}

func TestOutputThatIsSentAgainIsShownOnce(t *testing.T) {
	f := New()
	f.Put("a", &wire.Output{Text: []byte("1\n")}, true)
	f.Put("a", &wire.Output{Text: []byte("1\n2\n")}, true)
	f.Put("a", &wire.Output{Offset: -1, Text: []byte("malformed\n")}, true)
	f.Put("b", &wire.Output{Offset: 7, Text: []byte("3\n")}, false)
	if shown, missed := readAll(f, false); shown["a"] != "1\n2\n" || shown["b"] != "3\n" || missed["a"] != 0 || missed["b"] != 7 {
		t.Errorf("shown %q, missed %v", shown, missed)
	}
	if shown, _ := readAll(f, true); len(shown) != 1 {
		t.Errorf("another member was given %q; want only this one's minion", shown)
	}
}

func TestASlowReaderIsToldOfEveryByteThatItMissed(t *testing.T) {
	f, text := New(), bytes.Repeat([]byte("x"), wire.MaxOutputPiece)
	f.Put("quiet", &wire.Output{Text: []byte("once\n")}, true)
	var total int64
	for ; total < maxKept+1<<20; total += int64(len(text)) {
		f.Put("loud", &wire.Output{Offset: total, Text: text}, true)
	}
	shown, missed := readAll(f, false)
	if kept := int64(len(shown["loud"])); kept > maxKept || kept+missed["loud"] != total || missed["quiet"] != 5 {
		t.Errorf("of %d bytes, %d were shown; missed: %v", total, kept, missed)
	}
}
