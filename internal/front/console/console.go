// Package console holds the web console: static pages that use only the REST interface.
package console

import (
	"embed"
	"io/fs"
	"path"
)

//go:embed assets
var assets embed.FS

// Policy is the pages' Content-Security-Policy. They load nothing from elsewhere, run nothing
// inline, cannot be framed, and the browser refuses to turn any string into markup.
const Policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// File returns one of the console's files and its media type. The empty name is the page itself.
func File(name string) (content []byte, mediaType string, ok bool) {
	if name == "" {
		name = "index.html"
	}
	content, err := fs.ReadFile(assets, "assets/"+name)
	// Not from the host's mime.types: a browser refuses a module that has the wrong type.
	mediaType = map[string]string{".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}[path.Ext(name)]
	return content, mediaType + "; charset=utf-8", err == nil
}
