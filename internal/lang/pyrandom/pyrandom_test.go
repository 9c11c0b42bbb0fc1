package pyrandom

import (
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// The numbers were drawn by Python 3.11.
func TestSeedsGivePythonsNumbers(t *testing.T) {
	population := make([]data.Value, 100)
	for i := range population {
		population[i] = i
	}
	for _, c := range []struct {
		seed data.Value
		want string
	}{
		{0, "[0, 48, 3823568514, 2388085504187641652, 6, 0, 2, 31, 62, 28, 16, 35, 45, 40, 55, 13, 71, 36, 78, 69, 25, 37]"},
		{1, "[0, 36, 3280387012, 1087608058291172412, 4, 2, 3, 47, 49, 66, 41, 12, 52, 44, 16, 73, 8, 5, 38, 83, 68, 40]"},
		{-7, "[0, 9, 207388624, 3372884942334257169, 1, 5, 8, 34, 42, 78, 5, 33, 40, 35, 38, 0, 76, 81, 8, 3, 29, 13]"},
		{1099511627779, "[0, 3, 4215087477, 3928460680346807826, 7, 1, 2, 18, 76, 81, 69, 47, 53, 31, 40, 84, 72, 73, 29, 9, 15, 0]"},
		{true, "[0, 36, 3280387012, 1087608058291172412, 4, 2, 3, 47, 49, 66, 41, 12, 52, 44, 16, 73, 8, 5, 38, 83, 68, 40]"},
		{3.0, "[0, 37, 2337446730, 4372372156980035837, 3, 9, 7, 91, 68, 53, 47, 24, 79, 52, 61, 81, 60, 75, 4, 37, 2, 23]"},
		{"", "[0, 38, 888572032, 2036823470959693702, 1, 8, 4, 19, 66, 72, 47, 28, 50, 23, 4, 63, 34, 29, 26, 28, 13, 16]"},
		{"web1.example.com", "[0, 34, 1640726774, 2283689011118403095, 4, 3, 9, 47, 18, 71, 70, 32, 9, 66, 40, 64, 27, 33, 35, 21, 59, 17]"},
		{strings.Repeat("é", 2000), "[0, 3, 1386241188, 788332533567454733, 7, 9, 6, 88, 19, 68, 59, 66, 42, 63, 84, 15, 57, 46, 0, 32, 31, 26]"},
	} {
		s, err := New(c.seed)
		if err != nil {
			t.Fatal(err)
		}
		got := data.ListOf(s.Below(1), s.Below(60), s.Below(1<<32), s.Below(1<<62+5))
		for range 1500 {
			s.Below(1000)
		}
		for _, shape := range [][2]int{{10, 3}, {100, 3}, {85, 6}, {86, 6}} {
			sample, _ := s.Sample(population[:shape[0]], shape[1])
			got.Items = append(got.Items, sample...)
		}
		if data.Repr(got) != c.want {
			t.Errorf("seed %.20v: got %s, want %s", c.seed, data.Repr(got), c.want)
		}
	}
}
