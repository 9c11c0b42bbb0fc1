package filters

import (
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/ncruces/go-strftime"

	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja"
	"github.com/brine-fleet/brine/internal/lang/regex"
)

func textFilters() []definition {
	return []definition{
		define("skip(data)", func(live) string { return "" }),
		define("to_bool(val)", toBool),
		define("to_bytes(s, encoding=None, errors='strict')", toBytes),
		define("to_num(text)", toNumber),
		define("str_to_num(text)", toNumber),
		define("is_hex(value)", isHex),
		define("contains_whitespace(text)", func(text string) bool { return strings.ContainsFunc(text, unicode.IsSpace) }),
		define("human_to_bytes(size, default_unit='B', handle_metric=False)", humanToBytes),
		define("check_whitelist_blacklist(value, whitelist=None, blacklist=None)", checkLists),
		define("to_snake_case(camel_input)", toSnakeCase),
		define("to_camelcase(snake_input, uppercamel=False)", toCamelCase),
		define("quote(txt)", shellQuote),
		define("path_join(*parts, use_posixpath=False)", joinPath),
		define("strftime(date=None, format='%Y-%m-%d')", formatDate),
		define("date_format(date=None, format='%Y-%m-%d')", formatDate),
		{"method_call", methodCall},
	}
}

// toBool takes an undefined as false, as Salt's does.
func toBool(c *jinja.Context, v live) (bool, error) {
	if jinja.IsUndefined(v) {
		return false, nil
	}
	plain, err := c.Plain(v)
	return meansYes(plain), err
}

func meansYes(v data.Value) bool {
	switch v := v.(type) {
	case string:
		return slices.Contains([]string{"yes", "1", "true"}, strings.ToLower(v))
	case int:
		return v > 0
	case bool, *data.List, *data.Map:
		return data.Truthy(v)
	}
	return false
}

func toBytes(c *jinja.Context, v live, encoding data.Value, onError string) (data.Value, error) {
	text, err := asText(c, v)
	if _, isBytes := v.([]byte); err != nil || isBytes || encoding == nil {
		return []byte(text), err
	}
	return callMethod(c, text, "encode", jinja.Args{Pos: []jinja.Value{encoding, onError}})
}

// toNumber is Python's int, or else float, or else leaves text as it is.
func toNumber(v data.Value) (data.Value, error) {
	text, isText := v.(string)
	if _, isInt := v.(int); isInt {
		return v, nil
	} else if n, ok := data.Number(v); ok {
		return int(n), nil
	} else if !isText {
		return nil, misusef("got %s, want text or a number", data.TypeName(v))
	}
	digits := strings.TrimSpace(text)
	f, err := strconv.ParseFloat(digits, 64)
	if strings.Contains(digits, "_") && digits[0] != '_' && digits[len(digits)-1] != '_' && !strings.Contains(digits, "__") {
		digits = strings.ReplaceAll(digits, "_", "")
		f, err = strconv.ParseFloat(digits, 64)
	}
	if n, err := strconv.Atoi(digits); err == nil {
		return n, nil
	}
	if err != nil || strings.ContainsAny(digits, "xX") {
		return text, nil //nolint:nilerr // What is no number stays text.
	}
	return f, nil
}

func isHex(v data.Value) bool {
	text, _ := v.(string)
	text = strings.ToLower(strings.TrimSpace(text))
	if text != "" && (text[0] == '-' || text[0] == '+') {
		text = text[1:]
	}
	for digits := range strings.SplitSeq(strings.TrimPrefix(text, "0x"), "_") {
		if digits == "" || strings.Trim(digits, "0123456789abcdef") != "" {
			return false
		}
	}
	return true
}

// humanToBytes reads a size such as 10G. As in Salt, what it cannot read is 0.
func humanToBytes(size data.Value, defaultUnit string, metric bool) (int, error) {
	text := strings.TrimSpace(data.Str(size))
	unit := strings.TrimLeft(text, "0123456789.")
	n, _ := strconv.ParseFloat(text[:len(text)-len(unit)], 64)
	if unit = strings.TrimSpace(unit); unit == "" {
		unit = defaultUnit
	}
	unit = strings.ToLower(unit)
	power := strings.IndexAny("bkmgtpezy", unit[:min(1, len(unit))])
	switch {
	case unit == "b":
	case power < 1 || (unit[1:] != "" && unit[1:] != "b" && unit[1:] != "ib"):
		return 0, nil
	case unit[1:] == "b" && metric:
		n *= math.Pow10(3 * power)
	default:
		n = math.Ldexp(n, 10*power)
	}
	if n >= math.MaxInt64 {
		return 0, misuse("the size does not fit in 64 bits")
	}
	return int(n), nil
}

func checkLists(value string, whitelist, blacklist data.Value) bool {
	listed := func(list data.Value) bool {
		patterns, ok := data.Items(list)
		if !ok && data.Truthy(list) {
			patterns = []data.Value{list}
		}
		return slices.ContainsFunc(patterns, func(p data.Value) bool { return regex.MatchLoosely(data.Str(p), value) })
	}
	return !listed(blacklist) && (!data.Truthy(whitelist) || listed(whitelist))
}

func toSnakeCase(text string) string {
	var snake strings.Builder
	letters := []rune(text)
	for i, letter := range letters {
		if i > 0 && unicode.IsUpper(letter) && (unicode.IsLower(letters[i-1]) || (i+1 < len(letters) && unicode.IsLower(letters[i+1]))) {
			snake.WriteByte('_')
		}
		snake.WriteRune(unicode.ToLower(letter))
	}
	return snake.String()
}

func toCamelCase(text string, upperFirst bool) string {
	words := strings.Split(text, "_")
	for i, word := range words {
		if letters := []rune(strings.ToLower(word)); len(letters) > 0 && (i > 0 || upperFirst) {
			words[i] = string(unicode.ToTitle(letters[0])) + string(letters[1:])
		}
	}
	return strings.Join(words, "")
}

func shellQuote(c *jinja.Context, v data.Value) (string, error) {
	if !data.Truthy(v) {
		return "''", nil
	}
	text, err := asText(c, v)
	return process.QuoteWord(text), err
}

func joinPath(c *jinja.Context, parts []data.Value, _ bool) (string, error) {
	cleaned := make([]string, len(parts))
	for i, part := range parts {
		text, err := asText(c, part)
		if err != nil {
			return "", err
		}
		cleaned[i] = path.Clean(text)
	}
	return path.Join(cleaned...), nil
}

// formatDate takes None for now, seconds since 1970, or a date in one of a few common spellings.
func formatDate(date data.Value, format string) (string, error) {
	if date == nil {
		return formatNaive(format, time.Now()), nil
	}
	if text, ok := date.(string); ok {
		for _, layout := range []string{time.DateOnly, time.DateTime, "2006-01-02T15:04:05", time.RFC3339, "2006/01/02"} {
			if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
				return formatNaive(format, t), nil
			}
		}
		date, _ = toNumber(text)
	}
	const year10000 = 253402300800
	if seconds, ok := data.Number(date); ok && math.Abs(seconds) < year10000 {
		return formatNaive(format, time.UnixMicro(int64(math.Round(seconds*1e6)))), nil
	}
	return "", misuse("cannot read the date; want None, seconds since 1970, or a date such as 2002-12-25")
}

// methodCall gives None for a method that is not there, as in Salt.
func methodCall(c *jinja.Context, a jinja.Args) (jinja.Value, error) {
	if len(a.Pos) < 2 {
		return nil, misuse("method_call: want the name of a method")
	}
	name, err := asText(c, a.Pos[1])
	if err != nil {
		return nil, named("method_call", err)
	}
	method, err := c.Attr(a.Pos[0], name)
	if err != nil || jinja.IsUndefined(method) {
		return nil, err
	}
	a.Pos = a.Pos[2:]
	return c.Call(method, a)
}

// formatNaive formats t as Python does a time with no zone: %z and %Z are empty.
func formatNaive(format string, t time.Time) string {
	return strftime.Format(strings.NewReplacer("%%", "%%", "%z", "", "%Z", "").Replace(format), t)
}
