package httpmod

import (
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/ianaindex"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

type replyArgs struct {
	Status     bool   `arg:"status,keyword" doc:"add the status"`
	Headers    bool   `arg:"headers,keyword" doc:"add the headers"`
	Text       bool   `arg:"text,keyword" doc:"add the body again, as text"`
	Decode     bool   `arg:"decode,keyword" doc:"add what the body spells, as dict"`
	DecodeType string `arg:"decode_type,keyword" default:"auto" doc:"json, yaml or plain; auto goes by the Content-Type"`
	DecodeBody bool   `arg:"decode_body,keyword" default:"true" doc:"if False, the body is bytes unless its charset is stated"`
	RaiseError bool   `arg:"raise_error,keyword" default:"true" doc:"for a status other than 2xx, return only status and error"`
}

// describe adds to result the parts of the response that were asked for.
func (a replyArgs) describe(result *data.Map, response *http.Response, raw []byte) error {
	contentType := response.Header.Get("Content-Type")
	raw, stated := toUTF8(raw, contentType)
	var body data.Value = raw
	if stated || a.DecodeBody {
		if !utf8.Valid(raw) {
			return errors.New("the body is not UTF-8 text; add decode_body=False to get its bytes")
		}
		body = string(raw)
	}
	result.Set("body", body)
	if a.Status {
		result.Set("status", response.StatusCode)
	}
	if a.Headers {
		headers := &data.Map{}
		for _, name := range slices.Sorted(maps.Keys(response.Header)) {
			headers.Set(name, strings.Join(response.Header[name], ","))
		}
		result.Set("headers", headers)
	}
	if a.Decode {
		format := a.format(contentType)
		if format == "plain" {
			a.Text = true
		} else if err := decode(result, raw, format); err != nil {
			return fmt.Errorf("decode the body as %s: %w", format, err)
		}
	}
	if a.Text {
		result.Set("text", body)
	}
	return nil
}

// toUTF8 converts a text whose charset is stated, and reports whether it was.
func toUTF8(body []byte, contentType string) (converted []byte, stated bool) {
	mediaType, parameters, _ := mime.ParseMediaType(contentType)
	if !strings.HasPrefix(mediaType, "text/") || parameters["charset"] == "" {
		return body, false
	}
	if charset, _ := ianaindex.IANA.Encoding(parameters["charset"]); charset != nil {
		body, _ = charset.NewDecoder().Bytes(body) // A decoder replaces what it cannot read.
	}
	return body, true
}

func (a replyArgs) format(contentType string) string {
	if a.DecodeType != "auto" {
		return a.DecodeType
	}
	if contentType == "" {
		return "json"
	}
	for _, format := range []string{"xml", "json", "yaml"} {
		if strings.Contains(contentType, format) {
			return format
		}
	}
	return "plain"
}

func decode(result *data.Map, body []byte, format string) error {
	parse := data.ParseJSON
	switch format {
	case "json":
	case "yaml":
		parse = yaml.Load
	default:
		return errors.New("decode_type must be json, yaml or plain")
	}
	value, err := parse(body)
	result.Set("dict", value)
	return err
}
