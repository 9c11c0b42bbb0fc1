package pkg

import (
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// dpkg-query and rpm are asked to separate their output with characters that no package's text holds.
const fieldEnd, recordEnd = "\x1f", "\x1e"

// A column is a field's name, and the format that prints it.
type column struct{ name, format string }

func formatOf(columns []column) string {
	var format strings.Builder
	for _, c := range columns {
		format.WriteString(fieldEnd + c.format)
	}
	return format.String() + recordEnd
}

// parseRecords reads what formatOf asked for. It skips anything between records, where rpm
// names the packages that it lacks.
func parseRecords(output string, columns []column) []map[string]string {
	var records []map[string]string
	for text := range strings.SplitSeq(output, recordEnd) {
		if values := strings.Split(text, fieldEnd)[1:]; len(values) == len(columns) {
			record := make(map[string]string, len(columns))
			for i, c := range columns {
				record[c.name] = values[i]
			}
			records = append(records, record)
		}
	}
	return records
}

// setDate gives a time in Salt's two forms, as far as they are wanted.
func (a infoArgs) setDate(fields *data.Map, name string, t time.Time) {
	if a.wants(name) {
		fields.Set(name, t.UTC().Format(time.RFC3339))
	}
	if a.wants(name + "_time_t") {
		fields.Set(name+"_time_t", int(t.Unix()))
	}
}
