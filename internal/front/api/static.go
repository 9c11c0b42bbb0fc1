package api

import (
	"net/http"
	"os"
	"strings"
)

// app serves the one page of a web application, at every path below its own.
func (s *Server) app(r *request) error {
	if s.cfg.App == "" {
		return r.notFound()
	}
	file, err := os.Open(s.cfg.App)
	return r.sendFile(file, err)
}

// wantsApp reports whether a browser asks for a page. As in Salt it gets the application, which shows its pages at "/".
func (r *request) wantsApp() bool {
	return r.server.cfg.App != "" && r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html")
}

// static serves the files of one folder. No path or link leads out of it, and it shows no hidden file or listing.
func (s *Server) static(r *request) error {
	name := r.PathValue("file")
	if s.cfg.Static == "" || strings.Contains("/"+name, "/.") {
		return r.notFound()
	}
	root, err := os.OpenRoot(s.cfg.Static)
	if err != nil {
		return r.notFound()
	}
	defer root.Close()
	if info, err := root.Stat(name); err != nil || !info.Mode().IsRegular() { // Opening a pipe would wait.
		return r.notFound()
	}
	file, err := root.Open(name)
	return r.sendFile(file, err)
}

func (r *request) sendFile(file *os.File, openErr error) error {
	if openErr != nil {
		return r.notFound()
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return r.notFound()
	}
	r.reply.Header().Set("Cache-Control", "no-cache")
	r.reply.Header().Add("Vary", "Accept")
	http.ServeContent(r.reply, r.Request, info.Name(), info.ModTime(), file)
	return nil
}
