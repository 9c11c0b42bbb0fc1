package pkg

import (
	"cmp"
	"strings"
)

func cutEpoch(version string) (epoch, rest string) {
	if epoch, rest, found := strings.Cut(version, ":"); found {
		return epoch, rest
	}
	return "", version
}

func isDigit(r rune) bool  { return '0' <= r && r <= '9' }
func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

// cutRun splits off the characters at the start of s that belong.
func cutRun(s string, belongs func(rune) bool) (run, rest string) {
	rest = strings.TrimLeftFunc(s, belongs)
	return s[:len(s)-len(rest)], rest
}

// compareNumbers takes digits of any length, and none for 0.
func compareNumbers(a, b string) int {
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

// compareDebian follows deb-version(7). As for dpkg, no version is older than any.
func compareDebian(a, b string) int {
	if a == "" || b == "" {
		return strings.Compare(a, b)
	}
	split := func(version string) (epoch, upstream, revision string) {
		epoch, upstream = cutEpoch(version)
		if i := strings.LastIndexByte(upstream, '-'); i >= 0 {
			return epoch, upstream[:i], upstream[i+1:]
		}
		return epoch, upstream, ""
	}
	epochA, upstreamA, revisionA := split(a)
	epochB, upstreamB, revisionB := split(b)
	return cmp.Or(compareDebianPart(epochA, epochB), compareDebianPart(upstreamA, upstreamB), compareDebianPart(revisionA, revisionB))
}

// compareDebianPart compares text and then a number, over and over.
func compareDebianPart(a, b string) int {
	notDigit := func(r rune) bool { return !isDigit(r) }
	for a != "" || b != "" {
		var textA, textB, numberA, numberB string
		textA, a = cutRun(a, notDigit)
		textB, b = cutRun(b, notDigit)
		for i := range max(len(textA), len(textB)) {
			if order := cmp.Compare(debianWeight(textA, i), debianWeight(textB, i)); order != 0 {
				return order
			}
		}
		numberA, a = cutRun(a, isDigit)
		numberB, b = cutRun(b, isDigit)
		if order := compareNumbers(numberA, numberB); order != 0 {
			return order
		}
	}
	return 0
}

// debianWeight puts a tilde first, then the end of the text, then letters, then all else.
func debianWeight(text string, i int) int {
	switch {
	case i >= len(text):
		return 0
	case text[i] == '~':
		return -1
	case isLetter(rune(text[i])):
		return int(text[i])
	}
	return int(text[i]) + 256
}

// compareRPM compares releases only if both versions have one, as Salt does.
func compareRPM(a, b string) int {
	epochA, a := cutEpoch(a)
	epochB, b := cutEpoch(b)
	versionA, releaseA, _ := strings.Cut(a, "-")
	versionB, releaseB, _ := strings.Cut(b, "-")
	if releaseA == "" || releaseB == "" {
		releaseA, releaseB = "", ""
	}
	return cmp.Or(compareNumbers(epochA, epochB), compareRPMPart(versionA, versionB), compareRPMPart(releaseA, releaseB))
}

// The kinds of segment in an RPM version, oldest first.
const (
	rpmTilde = iota
	rpmEnd
	rpmCaret
	rpmLetters
	rpmNumber
)

func compareRPMPart(a, b string) int {
	for {
		kindA, segmentA, restA := cutRPMSegment(a)
		kindB, segmentB, restB := cutRPMSegment(b)
		order := strings.Compare(segmentA, segmentB)
		if kindA == rpmNumber {
			order = compareNumbers(segmentA, segmentB)
		}
		if order = cmp.Or(cmp.Compare(kindA, kindB), order); order != 0 || kindA == rpmEnd {
			return order
		}
		a, b = restA, restB
	}
}

func cutRPMSegment(s string) (kind int, segment, rest string) {
	_, s = cutRun(s, func(r rune) bool { return !isDigit(r) && !isLetter(r) && r != '~' && r != '^' })
	switch {
	case s == "":
		return rpmEnd, "", ""
	case s[0] == '~':
		return rpmTilde, "", s[1:]
	case s[0] == '^':
		return rpmCaret, "", s[1:]
	case isDigit(rune(s[0])):
		segment, rest = cutRun(s, isDigit)
		return rpmNumber, segment, rest
	}
	segment, rest = cutRun(s, isLetter)
	return rpmLetters, segment, rest
}
