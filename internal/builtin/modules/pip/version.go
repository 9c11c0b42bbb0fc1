package pip

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A version is that of a Python package, as PEP 440 defines it.
type version struct {
	epoch   int
	release []int
	phase   int // 1 to 3 for alpha, beta and candidate; final for none
	pre     int
	post    int // -1 for none
	dev     int // math.MaxInt for none
	local   string
}

const final = 4

var versionPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[-_.]?(alpha|a|beta|b|preview|pre|c|rc)[-_.]?(\d*))?` +
		`(-\d+|[-_.]?(?:post|rev|r)[-_.]?\d*)?([-_.]?dev[-_.]?\d*)?(?:\+([a-z0-9._-]+))?$`)
})

func parseVersion(text string) (v version, ok bool) {
	m := versionPattern().FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if m == nil {
		return v, false
	}
	number := func(part string, absent int) int {
		if part == "" {
			return absent
		}
		n, _ := strconv.Atoi(strings.TrimLeft(part, "-_.abcdefghijklmnopqrstuvwxyz")) // No digits mean 0.
		return n
	}
	v = version{epoch: number(m[1], 0), phase: final, pre: number(m[4], 0), post: number(m[5], -1), dev: number(m[6], math.MaxInt), local: m[7]}
	for part := range strings.SplitSeq(m[2], ".") {
		v.release = append(v.release, number(part, 0))
	}
	switch m[3] {
	case "":
		if v.post < 0 && v.dev != math.MaxInt {
			v.phase = 0 // 1.0.dev1 comes before 1.0a1.
		}
	case "a", "alpha":
		v.phase = 1
	case "b", "beta":
		v.phase = 2
	default:
		v.phase = 3
	}
	return v, true
}

// padded returns the first n parts of the release.
func (v version) padded(n int) []int { return slices.Concat(v.release, make([]int, n))[:n] }

func (v version) compareRelease(o version) int {
	n := max(len(v.release), len(o.release))
	return cmp.Or(cmp.Compare(v.epoch, o.epoch), slices.Compare(v.padded(n), o.padded(n)))
}

// compare leaves out the local part.
func (v version) compare(o version) int {
	return cmp.Or(v.compareRelease(o), slices.Compare([]int{v.phase, v.pre, v.post, v.dev}, []int{o.phase, o.pre, o.post, o.dev}))
}

func (v version) isPrerelease() bool { return v.phase != final || v.dev != math.MaxInt }

func (v version) startsWith(o version, parts int) bool {
	return v.epoch == o.epoch && slices.Equal(v.padded(parts), o.padded(parts))
}

// A clause is one part of a version specifier, such as >=1.2.
type clause struct{ operator, version string }

func (c clause) allows(text string) bool {
	prefix, wild := strings.CutSuffix(c.version, ".*")
	have, haveOK := parseVersion(text)
	want, wantOK := parseVersion(prefix)
	if c.operator == "===" || !haveOK || !wantOK {
		return strings.EqualFold(text, c.version) == (c.operator != "!=")
	}
	order, sameRelease := have.compare(want), have.compareRelease(want) == 0
	switch c.operator {
	case "~=":
		return order >= 0 && have.startsWith(want, len(want.release)-1)
	case "<=":
		return order <= 0
	case ">=":
		return order >= 0
	case "<":
		return order < 0 && (!sameRelease || !have.isPrerelease() || want.isPrerelease())
	case ">":
		return order > 0 && (!sameRelease || have.post < 0 || want.post >= 0)
	}
	equal := order == 0 && (want.local == "" || want.local == have.local)
	if wild {
		equal = have.startsWith(want, len(want.release))
	}
	return equal == (c.operator == "==")
}
