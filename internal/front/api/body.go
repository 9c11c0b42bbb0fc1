package api

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"os"
	"reflect"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

const (
	jsonType = "application/json"
	yamlType = "application/x-yaml"
	formType = "application/x-www-form-urlencoded"
	textType = "text/plain"

	maxFormFields = 10_000

	// Parsed, a body can take a hundred times its size. So strangers' large ones take turns, until they have logged in.
	smallBody      = 16 << 10
	maxLargeBodies = 8
)

// read takes in the whole body, which must be within the limits of size and time.
func (r *request) read() (err error) {
	cfg := r.server.cfg
	if r.ContentLength > int64(cfg.MaxBody) {
		err = &http.MaxBytesError{}
	} else if r.ContentLength != 0 {
		err = r.readBody()
	}
	if err == nil && len(r.raw) <= cfg.MaxBody {
		// The limit on reading must not end a request that waits for a job.
		_ = http.NewResponseController(r.reply).SetReadDeadline(time.Time{}) // If it is closed, the request's context ends.
		return nil
	}
	r.reply.Header().Set("Connection", "close")
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case err == nil || tooLarge:
		return fail(http.StatusRequestEntityTooLarge, "the body is larger than %d bytes, which is max_request_body_size", cfg.MaxBody)
	case errors.Is(err, errNoTurn):
		return fail(http.StatusServiceUnavailable, "%v; log in first, and send the token in %s", err, tokenHeader)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fail(http.StatusRequestTimeout, "the body did not arrive within %v, which is client_timeout", cfg.ClientTimeout)
	}
	return mistake("the body cannot be read: %v", err)
}

var errNoTurn = fmt.Errorf("%d other bodies of over %d KiB are being read from clients that have not logged in", maxLargeBodies, smallBody>>10)

func (r *request) readBody() (err error) {
	cfg := r.server.cfg
	body := io.LimitReader(r.Body, int64(cfg.MaxBody)+1)
	if r.raw, err = io.ReadAll(io.LimitReader(body, smallBody+1)); err != nil || len(r.raw) <= smallBody {
		return err
	}
	if r.token == "" {
		select {
		case r.server.turns <- struct{}{}:
			r.hasTurn = true
		case <-time.After(cfg.ClientTimeout):
			return errNoTurn
		}
	}
	whole := bytes.NewBuffer(r.raw)
	_, err = whole.ReadFrom(body)
	r.raw = whole.Bytes()
	return err
}

func (r *request) endTurn() {
	if r.hasTurn {
		r.hasTurn = false
		<-r.server.turns
	}
}

func (r *request) mediaType() string {
	kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // One that cannot be read counts as none.
	return kind
}

// value returns the body's value, or nil if it is empty. That of a form is a map.
func (r *request) value() (v data.Value, err error) {
	switch kind := r.mediaType(); {
	case len(r.raw) == 0:
	case r.isForm():
		return parseForm(string(r.raw))
	case kind == jsonType || kind == textType || kind == formType || kind == "" || strings.HasSuffix(kind, "+json"):
		if v, err = data.ParseJSON(r.raw); err != nil {
			return nil, mistake("Invalid JSON document: %v", err)
		}
	case isYAML(kind):
		if v, err = yaml.Load(r.raw); err != nil {
			return nil, mistake("Invalid YAML document: %v", err)
		}
	default:
		return nil, fail(http.StatusUnsupportedMediaType, "the body is %s; want %s, %s or %s", kind, jsonType, yamlType, formType)
	}
	return v, nil
}

func isYAML(kind string) bool {
	return kind == yamlType || kind == "application/yaml" || kind == "text/yaml"
}

// isForm is false for JSON that is labelled as a form, as curl -d labels everything.
func (r *request) isForm() bool {
	return r.mediaType() == formType && len(r.raw) > 0 && r.raw[0] != '{' && r.raw[0] != '['
}

// parseForm keeps the fields' order. A name that comes again makes a list.
func parseForm(text string) (*data.Map, error) {
	if strings.Count(text, "&") >= maxFormFields {
		return nil, mistake("Invalid form: it has more than %d fields", maxFormFields)
	}
	form := &data.Map{}
	for field := range strings.SplitSeq(text, "&") {
		if field == "" {
			continue
		}
		name, value, _ := strings.Cut(field, "=")
		name, nameErr := url.QueryUnescape(name)
		value, valueErr := url.QueryUnescape(value)
		if nameErr != nil || valueErr != nil { // The error would quote what may be a password.
			return nil, mistake("Invalid form: a %% is not followed by two hex digits")
		}
		switch earlier := form.Value(name).(type) {
		case *data.List:
			earlier.Items = append(earlier.Items, value)
		case string:
			form.Set(name, data.ListOf(earlier, value))
		default:
			form.Set(name, value)
		}
	}
	return form, nil
}

// objects returns the body as a list of maps: it is one, or a list of them.
func (r *request) objects() ([]*data.Map, error) {
	body, err := r.value()
	if err != nil {
		return nil, err
	} else if body == nil {
		return nil, mistake("the body is empty")
	}
	items, isList := data.Items(body)
	if !isList {
		items = []data.Value{body}
	}
	objects := make([]*data.Map, len(items))
	for i, item := range items {
		if objects[i], _ = item.(*data.Map); objects[i] == nil {
			return nil, mistake("the body must be an object or a list of objects; got %s", data.TypeName(item))
		}
	}
	return objects, nil
}

// object returns a body that is one map, alone or in a list.
func (r *request) object() (*data.Map, error) {
	objects, err := r.objects()
	if err != nil {
		return nil, err
	} else if len(objects) != 1 {
		return nil, mistake("the body must be one object, and holds %d", len(objects))
	}
	return objects[0], nil
}

// assign stores a field's value in a typed variable, and leaves that alone for nil.
func assign(variable any, v data.Value) error {
	return data.Assign(reflect.ValueOf(variable).Elem(), v)
}
