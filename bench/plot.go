package main

import (
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"time"
)

// curves holds the time of test.ping by series, and by the size of the fleet.
type curves map[string]map[int]time.Duration

// point adds to the plot.
func (b *bench) point(series string, minions int, took time.Duration) {
	if b.curves[series] == nil {
		b.curves[series] = map[int]time.Duration{}
	}
	b.curves[series][minions] = took
}

// The plot's frame in pixels, and its axes in powers of ten: 10 to 10,000 minions, and 0.1 ms to 10 s.
const (
	plotLeft, plotRight, plotTop, plotBottom = 64.0, 560.0, 36.0, 336.0
	firstSize, lastSize, firstTime, lastTime = 1, 4, -4, 1
)

func plotX(minions float64) float64 {
	return plotLeft + (math.Log10(minions)-firstSize)/(lastSize-firstSize)*(plotRight-plotLeft)
}

func plotY(seconds float64) float64 {
	return plotBottom - (math.Log10(seconds)-firstTime)/(lastTime-firstTime)*(plotBottom-plotTop)
}

// write draws the curves as SVG, on logarithmic axes.
func (c curves) write(path string) error {
	var svg strings.Builder
	add := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	add(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 384" font-family="sans-serif" font-size="13">`)
	add(`<rect width="720" height="384" fill="white"/><text x="%g" y="20" font-weight="bold">A ping of every minion</text>`, plotLeft)
	add(`<text x="%g" y="376" text-anchor="middle">minions</text>`, (plotLeft+plotRight)/2)
	for power := firstSize; power <= lastSize; power++ {
		size := math.Pow10(power)
		add(`<path d="M%.0f %gV%g" stroke="#ddd"/><text x="%.0[1]f" y="%[4]g" text-anchor="middle">%.0f</text>`, plotX(size), plotTop, plotBottom, plotBottom+18, size)
	}
	for power := firstTime; power <= lastTime; power++ {
		seconds := math.Pow10(power)
		label := strings.Replace(showTime(time.Duration(math.Round(seconds*1e9))), ".0 ", " ", 1)
		add(`<path d="M%g %.0fH%g" stroke="#ddd"/><text x="%g" y="%.0[2]f" dy="4" text-anchor="end">%[5]s</text>`, plotLeft, plotY(seconds), plotRight, plotLeft-8, label)
	}
	colours := []string{"#0072b2", "#009e73", "#cc79a7", "#d55e00", "#555555", "#e69f00"}
	for i, series := range slices.Sorted(maps.Keys(c)) {
		var x, y float64
		var line []string
		add(`<g fill="%s">`, colours[i%len(colours)])
		for _, minions := range slices.Sorted(maps.Keys(c[series])) {
			x, y = plotX(float64(minions)), plotY(c[series][minions].Seconds())
			line = append(line, fmt.Sprintf("%.1f,%.1f", x, y))
			add(`<circle cx="%.1f" cy="%.1f" r="3"><title>%d: %s</title></circle>`, x, y, minions, showTime(c[series][minions]))
		}
		add(`<polyline points="%s" fill="none" stroke="%s" stroke-width="2"/>`, strings.Join(line, " "), colours[i%len(colours)])
		add(`<text x="%.0f" y="%.0f" dy="-4">%s</text></g>`, x+8, y, series)
	}
	add(`</svg>`)
	return os.WriteFile(path, []byte(svg.String()), 0o644)
}
