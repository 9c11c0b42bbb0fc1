package httpmod

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fetch"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/version"
)

type requestArgs struct {
	URL        string     `arg:"url,required" doc:"an http or https URL"`
	Method     string     `arg:"method,keyword" default:"GET" doc:"the method"`
	Params     *data.Map  `arg:"params,keyword" doc:"added to the URL's query"`
	Data       data.Value `arg:"data,keyword" doc:"the body: text, or a map to send as a form"`
	DataFile   string     `arg:"data_file,keyword" doc:"a file on the minion that holds the body"`
	HeaderDict *data.Map  `arg:"header_dict,keyword" doc:"headers, by name"`
	HeaderList []string   `arg:"header_list,keyword" doc:"headers, each as 'Name: value'"`
	Username   string     `arg:"username,keyword" doc:"for basic authentication"`
	Password   string     `arg:"password,keyword" doc:"for basic authentication"`
	Agent      string     `arg:"agent,keyword" doc:"the User-Agent header"`
	VerifySSL  bool       `arg:"verify_ssl,keyword" default:"true" doc:"if False, trust any certificate of this one host"`
	CABundle   string     `arg:"ca_bundle,keyword" doc:"a PEM file of the authorities to trust"`
	Cert       []string   `arg:"cert,keyword" doc:"the client's PEM file, or a list of its certificate and key files"`
	Opts       *data.Map  `arg:"opts,keyword" doc:"settings for this call, such as http_request_timeout"`
}

func (a requestArgs) options(configured *data.Map) (fetch.Options, error) {
	if a.Opts != nil {
		configured = configured.Copy()
		configured.Update(a.Opts)
	}
	o, err := fetch.OptionsFrom(configured)
	o.MaxBody = min(o.MaxBody, maxBody)
	o.CABundle = cmp.Or(a.CABundle, o.CABundle)
	if len(a.Cert) > 0 {
		o.CertFile, o.KeyFile = a.Cert[0], a.Cert[len(a.Cert)-1]
	}
	return o, err
}

func (a requestArgs) request() (fetch.Request, error) {
	r := fetch.Request{Method: a.Method, Header: a.header(), User: a.Username, Password: a.Password, Unverified: !a.VerifySSL}
	address, err := url.Parse(a.URL)
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") {
		return r, fmt.Errorf("%s: not a valid http or https URL", fetch.Redact(a.URL))
	}
	if a.Params.Len() > 0 {
		address.RawQuery = strings.TrimPrefix(address.RawQuery+"&"+form(a.Params), "&")
	}
	r.URL = address.String()
	body, err := a.body()
	r.Body = bytes.NewReader(body)
	return r, err
}

func (a requestArgs) header() http.Header {
	header := http.Header{}
	header.Set("User-Agent", "Salt/"+version.Salt+" http.query()")
	if a.Method == http.MethodPost {
		header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	for name, value := range a.HeaderDict.All() {
		header.Set(data.Str(name), data.Str(value))
	}
	for _, line := range a.HeaderList {
		if name, value, found := strings.Cut(line, ":"); found {
			header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
		}
	}
	if a.Agent != "" {
		header.Set("User-Agent", a.Agent)
	}
	return header
}

func (a requestArgs) body() ([]byte, error) {
	if a.DataFile != "" {
		return files.ReadLocated(a.DataFile)
	}
	switch body := a.Data.(type) {
	case nil:
		return nil, nil
	case []byte:
		return body, nil
	case string:
		return []byte(body), nil
	case *data.Map:
		return []byte(form(body)), nil
	}
	return nil, fmt.Errorf(`argument "data": got %s, want text or a map`, data.TypeName(a.Data))
}

// form keeps the order of the fields, which url.Values does not.
func form(fields *data.Map) string {
	var pairs []string
	for name, value := range fields.All() {
		pairs = append(pairs, url.QueryEscape(data.Str(name))+"="+url.QueryEscape(data.Str(value)))
	}
	return strings.Join(pairs, "&")
}
