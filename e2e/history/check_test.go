package history

import (
	"slices"
	"testing"
	"time"
)

func TestAValueIsPossibleUntilALaterWriteHasEnded(t *testing.T) {
	write := func(value string, start, end time.Duration, known bool) Write {
		return Write{Span: Span{start, end}, Host: "web1", Value: value, Known: known}
	}
	other := Write{Span: Span{1, 2}, Host: "web2", Value: "other", Known: true}
	writes := []Write{other, write("b", 10, 20, true), write("c", 15, 30, false), write("d", 40, 50, false), write("e", 60, Never, false), write("f", 70, 80, true)}
	for _, c := range []struct {
		during      Span
		real, known []string
	}{
		{Span{3, 5}, []string{"a"}, []string{"a"}},
		{Span{3, 12}, []string{"a", "b"}, []string{"a", "b"}},
		{Span{35, 36}, []string{"b", "c"}, []string{"b", "c"}}, // They overlapped, so either may have been last.
		{Span{55, 56}, []string{"d"}, []string{"b", "c", "d"}},
		{Span{90, 91}, []string{"e", "f"}, []string{"e", "f"}},
	} {
		if got := possible("a", writes, "web1", c.during, false); !slices.Equal(got, c.real) {
			t.Errorf("during %v the host may have %v, want %v", c.during, got, c.real)
		}
		if got := possible("a", writes, "web1", c.during, true); !slices.Equal(got, c.known) {
			t.Errorf("during %v the master may hold %v, want %v", c.during, got, c.known)
		}
	}
}
