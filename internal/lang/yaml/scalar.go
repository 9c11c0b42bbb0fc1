package yaml

import (
	"encoding/base64"
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"

	goyaml "go.yaml.in/yaml/v4"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// The forms of YAML 1.1's numbers and dates.
var (
	intForm = lazyForm(`[-+]?(0b[01_]+|0x[\da-fA-F_]+|0[0-7_]*|[1-9][\d_]*(:[0-5]?\d)*)`)

	floatForm = lazyForm(`([-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)([eE][-+]\d+)?` +
		`|[-+]?\d[\d_]*(:[0-5]?\d)+\.[\d_]*|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)`)

	dateForm = lazyForm(`\d{4}-(\d\d-\d\d|\d\d?-\d\d?([Tt]|[ \t]+)\d\d?:\d\d:\d\d(\.\d*)?([ \t]*(Z|[-+]\d\d?(:\d\d)?))?)`)
)

func lazyForm(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)$`) })
}

// impliedTag returns the type that text has when it is not quoted.
func impliedTag(text string) string {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return "!!null"
	case "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON",
		"no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return "!!bool"
	}
	switch dots := strings.Count(text, "."); {
	case strings.IndexByte("+-.0123456789", text[0]) < 0:
	case text[0] != '0' && strings.Trim(text, "0123456789") == "", dots == 0 && intForm().MatchString(text):
		return "!!int"
	case dots == 1 && floatForm().MatchString(text):
		return "!!float"
	case len(text) > 4 && text[4] == '-' && dateForm().MatchString(text):
		return "!!timestamp"
	}
	return "!!str"
}

func scalar(n *goyaml.Node) (data.Value, error) {
	tag := explicitTag(n)
	if n.Tag == "!" && n.Value == "" {
		return "", nil
	}
	if n.Style == 0 || n.Tag == "!" {
		tag = impliedTag(n.Value)
	}
	var v data.Value
	var err error
	switch tag {
	case "", "!!str", "!!python/unicode", "!!timestamp":
		v = n.Value
	case "!!null":
	case "!!bool":
		v, err = parseBool(n.Value)
	case "!!int":
		v, err = parseInt(n.Value)
	case "!!float":
		v, err = parseFloat(n.Value)
	case "!!binary":
		v, err = base64.StdEncoding.DecodeString(strings.Join(strings.Fields(n.Value), ""))
	default:
		return nil, errorAt(n, unknownTag)
	}
	if err != nil {
		return nil, errorAt(n, "the value is not a valid "+tag)
	}
	return v, nil
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "yes", "true", "on":
		return true, nil
	case "no", "false", "off":
		return false, nil
	}
	return false, strconv.ErrSyntax
}

func cutSign(text string) (sign, rest string) {
	if strings.HasPrefix(text, "-") {
		return "-", text[1:]
	}
	return "", strings.TrimPrefix(text, "+")
}

// parseInt returns an int, or the text itself if it is too large for one.
func parseInt(text string) (data.Value, error) {
	digits := text
	// Salt drops leading zeros, so that a file mode keeps its digits. After a sign they mean octal.
	for len(digits) > 1 && digits[0] == '0' && digits[1] != 'b' && digits[1] != 'x' {
		digits = digits[1:]
	}
	sign, digits := cutSign(strings.ReplaceAll(digits, "_", ""))
	first, sixtieths, isBase60 := strings.Cut(digits, ":")
	n, err := strconv.ParseInt(sign+first, 0, strconv.IntSize)
	for isBase60 && err == nil {
		var part string
		part, sixtieths, isBase60 = strings.Cut(sixtieths, ":")
		if n > math.MaxInt/60-1 || n < math.MinInt/60+1 {
			return text, nil
		}
		var low int64
		low, err = strconv.ParseInt(sign+part, 10, 8)
		n = n*60 + low
	}
	if errors.Is(err, strconv.ErrRange) {
		return text, nil
	}
	return int(n), err
}

func parseFloat(text string) (float64, error) {
	sign, digits := cutSign(strings.ToLower(strings.ReplaceAll(text, "_", "")))
	if digits == ".inf" || digits == ".nan" {
		digits = digits[1:]
	}
	sum := 0.0
	for part := range strings.SplitSeq(digits, ":") {
		f, err := strconv.ParseFloat(part, 64)
		if err != nil && !errors.Is(err, strconv.ErrRange) {
			return 0, err
		}
		sum = sum*60 + f
	}
	if sign == "-" {
		sum = -sum
	}
	return sum, nil
}
