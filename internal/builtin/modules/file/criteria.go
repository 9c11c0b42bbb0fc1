package file

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/regex"
)

// A criterion is one test of file.find.
type criterion func(*candidate) (bool, error)

// parseCriteria puts the tests that need only a name first, and the one that reads content last.
func (f *finder) parseCriteria(ctx context.Context) error {
	var byCost [3][]criterion
	for key, given := range f.Criteria.All() {
		option := strings.ToLower(data.Str(key))
		if strings.HasPrefix(option, "_") {
			continue
		}
		if given == nil || given == "" {
			return fmt.Errorf(`missing value for "%s" option`, key)
		}
		var (
			test criterion
			err  error
		)
		cost, value := 1, data.Str(given)
		switch option {
		case "name", "iname", "regex", "iregex":
			cost = 0
			test, err = byName(option, value)
		case "type":
			test, err = byType(value)
		case "owner", "user": // Salt documents the second, and takes only the first.
			test, err = f.byOwner("user", value)
		case "group":
			test, err = f.byOwner("group", value)
		case "size":
			test, err = bySize(value)
		case "mtime":
			test, err = byAge(value)
		case "grep":
			cost = 2
			test, err = byContent(ctx, value)
		default:
			err = fmt.Errorf(`invalid option "%s"`, key)
		}
		if err != nil {
			return err
		}
		byCost[cost] = append(byCost[cost], test)
	}
	f.criteria = slices.Concat(byCost[:]...)
	return nil
}

// byName follows Salt, whose globs here are regular expressions with . ? and * rewritten.
func byName(option, value string) (criterion, error) {
	pattern, flags := value, regex.Flags(0)
	if strings.HasSuffix(option, "name") {
		pattern = strings.NewReplacer(".", `\.`, "?", ".?", "*", ".*").Replace(value) + "$"
	}
	if strings.HasPrefix(option, "i") {
		flags = regex.IgnoreCase
	}
	re, err := regex.Compile(pattern, flags)
	if err != nil {
		return nil, fmt.Errorf(`invalid regular expression: "%s"`, value)
	}
	return func(c *candidate) (bool, error) { return re.Matches(lastName(c.path)) }, nil
}

func byContent(ctx context.Context, pattern string) (criterion, error) {
	re, err := regex.Compile(pattern, 0)
	if err != nil {
		return nil, fmt.Errorf(`invalid regular expression: "%s"`, pattern)
	}
	return func(c *candidate) (bool, error) {
		if !c.metadata().IsRegular() {
			return false, nil
		}
		return anyPiece(ctx, c.path, windows(1<<20, 64<<10), func(piece []byte) (bool, error) { return matchesIn(re, piece) })
	}, nil
}

func byType(value string) (criterion, error) {
	letters := strings.Join(words(value), "")
	for _, letter := range letters {
		if !strings.ContainsRune("bcdflps", letter) {
			return nil, fmt.Errorf(`invalid file type "%c"`, letter)
		}
	}
	return func(c *candidate) (bool, error) {
		_, letter := c.metadata().kind()
		return strings.Contains(letters, letter), nil
	}, nil
}

// byOwner takes names and numbers of a kind, which is "user" or "group".
func (f *finder) byOwner(kind, value string) (criterion, error) {
	var ids []uint32
	for _, name := range words(value) {
		if id, err := strconv.ParseUint(name, 10, 32); err == nil {
			ids = append(ids, uint32(id))
		} else if u, found := f.accounts.User(name); found && kind == "user" {
			ids = append(ids, u.UID)
		} else if g, found := f.accounts.Group(name); found && kind == "group" {
			ids = append(ids, g.GID)
		} else {
			return nil, fmt.Errorf(`no such %s "%s"`, kind, name)
		}
	}
	return func(c *candidate) (bool, error) {
		if kind == "user" {
			return slices.Contains(ids, c.metadata().UID), nil
		}
		return slices.Contains(ids, c.metadata().GID), nil
	}, nil
}

var sizePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*([+-]?)\s*(\d+\.?\d*|\.\d+)\s*([bkmgt]?)\s*$`)
})

// bySize reads +10m as at least, -10m as at most, and 10m as from 10 MiB to just under 11.
func bySize(value string) (criterion, error) {
	parts := sizePattern().FindStringSubmatch(strings.ToLower(value))
	if parts == nil {
		return nil, fmt.Errorf(`invalid size: "%s"`, value)
	}
	number, _ := strconv.ParseFloat(parts[2], 64)
	unit := math.Pow(1024, float64(max(0, slices.Index([]string{"b", "k", "m", "g", "t"}, parts[3]))))
	least := math.Floor(number * unit)
	most := least + unit - 1
	switch parts[1] {
	case "+":
		most = math.Inf(1)
	case "-":
		least, most = 0, least
	}
	return func(c *candidate) (bool, error) {
		size := float64(c.metadata().Size)
		return least <= size && size <= most, nil
	}, nil
}

var intervalPattern = sync.OnceValue(func() *regexp.Regexp {
	count := func(unit string) string { return `(?:(\d+\.?\d*)\s*` + unit + `)?\s*` }
	return regexp.MustCompile(`^\s*([+-]?)` + count("w") + count("d") + count("h") + count("m") + count("s") + "$")
})

// byAge reads 1w2d as at least that old, and -1w2d as at most. The age is rounded down to its smallest unit.
func byAge(value string) (criterion, error) {
	parts := intervalPattern().FindStringSubmatch(strings.ToLower(value))
	var age, smallest float64
	for i, unit := range []float64{7 * 86400, 86400, 3600, 60, 1} {
		if parts != nil && parts[2+i] != "" {
			count, _ := strconv.ParseFloat(parts[2+i], 64)
			age, smallest = age+count*unit, unit
		}
	}
	if smallest == 0 {
		return nil, fmt.Errorf("invalid time interval: '%s'", value)
	}
	limit := float64(time.Now().UnixMicro())/1e6 - math.Floor(age/smallest)*smallest
	return func(c *candidate) (bool, error) {
		if parts[1] == "-" {
			return float64(c.metadata().Mtim.Sec) >= limit, nil
		}
		return float64(c.metadata().Mtim.Sec) <= limit, nil
	}, nil
}
