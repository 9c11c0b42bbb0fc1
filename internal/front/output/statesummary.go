package output

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A summary counts the states of one run.
type summary struct {
	succeeded, pending, failed, changed, warned int
	serialTime, parallelTime                    float64 // in milliseconds; of parallel states, the longest counts
}

func (sum *summary) add(s stateResult, changed bool) {
	switch {
	case s.failed():
		sum.failed++
	case s.pending():
		sum.pending++
	default:
		sum.succeeded++
	}
	if changed {
		sum.changed++
	}
	if s.Has("__parallel__") {
		sum.parallelTime = max(sum.parallelTime, s.number("duration"))
	} else {
		sum.serialTime += s.number("duration")
	}
}

func (p *page) summary(host string, sum summary) {
	total, width := sum.succeeded+sum.pending+sum.failed, len("Succeeded: ")
	if total > 0 {
		width += len(strconv.Itoa(max(sum.succeeded, sum.pending, sum.failed, sum.warned)))
	}
	rule := strings.Repeat("-", width)
	count := func(label string, n data.Value) string {
		return fmt.Sprintf("%s: %*s", label, max(0, width-len(label)-2), data.Str(n))
	}
	failColor := cyan
	if sum.failed > 0 {
		failColor = red
	}

	p.line(0, cyan, "\nSummary for ", host, "\n", rule)
	p.paint(green, count("Succeeded", sum.succeeded+sum.pending))
	separator := " ("
	if sum.pending > 0 {
		p.write(separator)
		p.paint(boldYellow, "unchanged=", strconv.Itoa(sum.pending))
		separator = ", "
	}
	if sum.changed > 0 {
		p.write(separator)
		p.paint(green, "changed=", strconv.Itoa(sum.changed))
	}
	if sum.pending+sum.changed > 0 {
		p.write(")")
	}
	p.write("\n")
	p.line(0, failColor, count("Failed", sum.failed))
	if share := func(n int) float64 { return math.Round(10000*float64(n)/float64(total)) / 100 }; p.States.Percent && total > 0 {
		p.line(0, green, count("Success %", share(total-sum.failed)))
		p.line(0, failColor, count("Failure %", share(sum.failed)))
	}
	if sum.warned > 0 {
		p.line(0, boldRed, count("Warnings", sum.warned))
	}
	p.line(0, cyan, rule, fmt.Sprintf("\nTotal states run: %*d", width-7, total))
	if !p.States.NoProfile {
		time, unit := sum.serialTime+sum.parallelTime, "ms"
		if time > 999 {
			time, unit = time/1000, "s"
		}
		p.line(0, cyan, fmt.Sprintf("Total run time: %*.3f %s", width-5, time, unit))
	}
}
