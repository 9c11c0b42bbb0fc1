package diff

import "slices"

// exactSteps bounds the work of difflib's method, to about a fifth of a second.
const exactSteps = 40_000_000

// A matcher finds the lines that two texts share. Equal lines have equal numbers.
type matcher struct {
	a, b   []int32
	starts []int32 // places[starts[n]:starts[n+1]] is where line n occurs in b, in order
	places []int32
	runs   []run // by place in b
	row    int32 // counts the lines of a that have been looked at, so that runs need no clearing
	steps  int
}

// A run is a match that ends at some line of b.
type run struct{ row, length int32 }

// compare returns the ranges that differ, in order.
func compare(a, b []string) []span {
	m := newMatcher(a, b)
	var changes []span
	for todo := []span{{0, len(a), 0, len(b)}}; len(todo) > 0; {
		s := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if s.aStart == s.aEnd && s.bStart == s.bEnd {
			continue
		}
		same, ok := m.longest(s)
		switch {
		case !ok:
			changes = m.skim(s, changes)
		case same.aStart == same.aEnd:
			changes = append(changes, s)
		default:
			todo = append(todo, span{same.aEnd, s.aEnd, same.bEnd, s.bEnd}, span{s.aStart, same.aStart, s.bStart, same.bStart})
		}
	}
	return changes
}

func newMatcher(a, b []string) *matcher {
	numbers := make(map[string]int32, len(b))
	number := func(lines []string) []int32 {
		out := make([]int32, len(lines))
		for i, line := range lines {
			n, known := numbers[line]
			if !known {
				n = int32(len(numbers))
				numbers[line] = n
			}
			out[i] = n
		}
		return out
	}
	m := &matcher{b: number(b), a: number(a), places: make([]int32, len(b)), runs: make([]run, len(b))}
	m.starts = make([]int32, len(numbers)+1)
	for _, n := range m.b {
		m.starts[n]++
	}
	for n := range len(numbers) {
		m.starts[n+1] += m.starts[n]
	}
	for j, n := range slices.Backward(m.b) {
		m.starts[n]--
		m.places[m.starts[n]] = int32(j)
	}
	return m
}

// placesFrom returns where a's line i occurs in b, from start on, and how often it does in all.
func (m *matcher) placesFrom(i, start int) (places []int32, total int) {
	all := m.places[m.starts[m.a[i]]:m.starts[m.a[i]+1]]
	first, _ := slices.BinarySearch(all, int32(start))
	return all[first:], len(all)
}

// longest returns the first of the longest matches within s, unless the steps have run out.
func (m *matcher) longest(s span) (same span, ok bool) {
	same = span{s.aStart, s.aStart, s.bStart, s.bStart}
	m.row++
	for i := s.aStart; i < s.aEnd; i++ {
		if m.steps > exactSteps {
			return span{}, false
		}
		m.row++
		m.steps += 4
		places, total := m.placesFrom(i, s.bStart)
		if len(m.b) >= 200 && total > len(m.b)/100+1 {
			continue // difflib lets a popular line extend a match, but not be part of its core.
		}
		end, _ := slices.BinarySearch(places, int32(s.bEnd))
		m.steps += end
		for _, place := range slices.Backward(places[:end]) { // Backward, to read the last row before writing over it.
			j, length := int(place), 1
			if j > 0 && m.runs[j-1].row == m.row-1 {
				length += int(m.runs[j-1].length)
			}
			m.runs[j] = run{m.row, int32(length)}
			if best := same.aEnd - same.aStart; length > best || length == best && same.aEnd == i+1 {
				same = span{i + 1 - length, i + 1, j + 1 - length, j + 1}
			}
		}
	}
	for same.aStart > s.aStart && same.bStart > s.bStart && m.a[same.aStart-1] == m.b[same.bStart-1] {
		same.aStart, same.bStart = same.aStart-1, same.bStart-1
	}
	for same.aEnd < s.aEnd && same.bEnd < s.bEnd && m.a[same.aEnd] == m.b[same.bEnd] {
		same.aEnd, same.bEnd = same.aEnd+1, same.bEnd+1
	}
	return same, true
}

// skim adds the changes within s in one pass. After each, it takes up again at the nearest equal lines.
func (m *matcher) skim(s span, changes []span) []span {
	for i, j := s.aStart, s.bStart; i < s.aEnd || j < s.bEnd; {
		if i < s.aEnd && j < s.bEnd && m.a[i] == m.b[j] {
			i, j = i+1, j+1
			continue
		}
		change := span{i, s.aEnd, j, s.bEnd}
		for k := i; k < s.aEnd && k-i < change.size(); k++ {
			if places, _ := m.placesFrom(k, j); len(places) > 0 && int(places[0]) < s.bEnd {
				if nearer := (span{i, k, j, int(places[0])}); nearer.size() < change.size() {
					change = nearer
				}
			}
		}
		changes = append(changes, change)
		i, j = change.aEnd, change.bEnd
	}
	return changes
}

func (s span) size() int { return s.aEnd - s.aStart + s.bEnd - s.bStart }
