package status

import (
	"context"
	"iter"
	"os"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// fromProc returns a function that parses one file under /proc.
func fromProc[T any](name string, parse func(string) T) func(context.Context, fn.Env, struct{}) (data.Value, error) {
	return func(context.Context, fn.Env, struct{}) (data.Value, error) {
		content, err := os.ReadFile("/proc/" + name)
		if err != nil {
			return nil, err
		}
		return parse(string(content)), nil
	}
}

// rows yields the words of each line that has at least minWords of them.
func rows(text string, minWords int) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for line := range strings.Lines(text) {
			if words := strings.Fields(line); len(words) >= minWords && !yield(words) {
				return
			}
		}
	}
}

// number returns a word as an int or a float if it is one.
func number(word string) data.Value {
	if n, err := strconv.ParseUint(word, 10, strconv.IntSize-1); err == nil {
		return int(n)
	}
	if f, err := strconv.ParseFloat(word, 64); err == nil {
		return f
	}
	return word
}

func numbers(words []string) *data.List {
	list := &data.List{}
	for _, word := range words {
		list.Items = append(list.Items, number(word))
	}
	return list
}

// named pairs names with numbers, for as long as both last.
func named(words []string, names ...string) *data.Map {
	pairs := &data.Map{}
	for i := range min(len(words), len(names)) {
		pairs.Set(names[i], number(words[i]))
	}
	return pairs
}

func parseLoadAvg(text string) *data.Map {
	return named(strings.Fields(text), "1-min", "5-min", "15-min")
}

func parseCPUInfo(text string) *data.Map {
	info := &data.Map{}
	for line := range strings.Lines(text) {
		key, value, ok := strings.Cut(line, ":")
		if key = strings.TrimSpace(key); key == "flags" {
			info.Set(key, data.ListOf(strings.Fields(value)...))
		} else if ok {
			info.Set(key, strings.TrimSpace(value))
		}
	}
	return info
}

func parseCPUStats(text string) *data.Map {
	stats := &data.Map{}
	for row := range rows(text, 2) {
		switch row[0] {
		case "cpu":
			stats.Set("cpu", named(row[1:], "user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal").Sorted())
		case "intr":
			stats.Set("intr", data.MapOf("total", number(row[1]), "irqs", numbers(row[2:])))
		case "softirq":
			stats.Set("softirq", data.MapOf("total", number(row[1]), "softirqs", numbers(row[2:])))
		default:
			stats.Set(row[0], number(row[1]))
		}
	}
	return stats
}

func parseMemInfo(text string) *data.Map {
	info := &data.Map{}
	for row := range rows(strings.ReplaceAll(text, ":", " "), 2) {
		entry := data.MapOf("value", row[1])
		if len(row) > 2 {
			entry.Set("unit", row[2])
		}
		info.Set(row[0], entry)
	}
	return info
}

func parseDiskStats(text string) *data.Map {
	stats := &data.Map{}
	for row := range rows(text, 3) {
		stats.Set(row[2], named(row, "major", "minor", "device",
			"reads_issued", "reads_merged", "sectors_read", "ms_spent_reading",
			"writes_completed", "writes_merged", "sectors_written", "ms_spent_writing",
			"io_in_progress", "ms_spent_in_io", "weighted_ms_spent_in_io"))
	}
	return stats
}

func parseVMStats(text string) *data.Map {
	stats := &data.Map{}
	for row := range rows(text, 2) {
		stats.Set(row[0], number(row[1]))
	}
	return stats
}

// parseNetStats reads pairs of lines, names and then values. Salt's result lacks the last column.
func parseNetStats(text string) *data.Map {
	stats := &data.Map{}
	var heading []string
	for row := range rows(text, 2) {
		if heading != nil && row[0] == heading[0] {
			stats.Set(strings.TrimSuffix(row[0], ":"), named(row[1:], heading[1:len(heading)-1]...))
		} else {
			heading = row
		}
	}
	return stats
}

func parseNetDev(text string) *data.Map {
	devices := &data.Map{}
	for line := range strings.Lines(text) {
		name, counters, ok := strings.Cut(strings.TrimSpace(line), ":")
		if !ok {
			continue
		}
		device := named(strings.Fields(counters),
			"rx_bytes", "rx_packets", "rx_errs", "rx_drop", "rx_fifo", "rx_frame", "rx_compressed", "rx_multicast",
			"tx_bytes", "tx_packets", "tx_errs", "tx_drop", "tx_fifo", "tx_colls", "tx_carrier", "tx_compressed")
		device.Set("iface", name)
		devices.Set(name, device.Sorted())
	}
	return devices
}
