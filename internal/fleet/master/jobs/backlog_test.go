package jobs

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"testing"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

func TestABacklogKeepsOrderAndBoundsItsMemory(t *testing.T) {
	const count, size = 40, 1 << 20
	for name, newFile := range map[string]func() (*os.File, error){
		"with a file":    func() (*os.File, error) { return os.CreateTemp(t.TempDir(), "") },
		"on a full disk": func() (*os.File, error) { return nil, errors.New("no space") },
	} {
		b := backlog{newFile: newFile}
		value := func(n int) []byte { return bytes.Repeat([]byte{byte(n)}, 1+size*min(1, n%5)) }
		for n := range count {
			b.add([]*wire.Outcome{{Id: strconv.Itoa(n), Result: &wire.Result{Value: value(n)}}})
		}
		if name == "with a file" && b.inMemory > maxBacklog+2*size {
			t.Errorf("%d bytes are in memory", b.inMemory)
		}
		next := 0
		for !b.isEmpty() {
			outcomes, err := b.take()
			if err != nil {
				t.Fatal(err)
			}
			for _, outcome := range outcomes {
				if outcome.GetId() != strconv.Itoa(next) || !bytes.Equal(outcome.GetResult().GetValue(), value(next)) {
					t.Fatalf("%s: outcome %s came in place %d, or with another's value", name, outcome.GetId(), next)
				}
				next++
			}
		}
		if next != count || b.file != nil {
			t.Errorf("%s: got %d of %d outcomes; the file is %v", name, next, count, b.file)
		}
	}
}
