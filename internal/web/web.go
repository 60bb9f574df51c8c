// Package web is what the console and the portal share: their look, their headers, and how they show other people's text.
package web

import (
	"bytes"
	"embed"
	"html/template"
	"io/fs"
	"net/http"
	"time"
)

//go:embed assets shared.html
var shared embed.FS

// policy allows nothing inline and nothing from elsewhere, so text that escaped its escaping still could not run.
const policy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Protect sets the headers that every answer has.
func Protect(w http.ResponseWriter) {
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "same-origin")
	w.Header().Set("Cache-Control", "no-store")
}

// Pages are a site's templates by name.
type Pages map[string]*template.Template

// ParsePages joins each named file in a site's folder templates with its layout.html and parts.html, and with the shared parts.
func ParsePages(site fs.FS, siteFunctions template.FuncMap, names ...string) Pages {
	pages := Pages{}
	for _, name := range names {
		page := template.Must(template.New("layout.html").Funcs(functions).Funcs(siteFunctions).ParseFS(shared, "shared.html"))
		pages[name] = template.Must(page.ParseFS(site, "templates/layout.html", "templates/parts.html", "templates/"+name+".html"))
	}
	return pages
}

// Write answers with a page. After an error it has written nothing.
func Write[View any](w http.ResponseWriter, status int, page *template.Template, view View) error {
	var html bytes.Buffer
	if err := page.Execute(&html, view); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = html.WriteTo(w) // the browser has gone
	return nil
}

// ServeAsset answers a request for "/assets/{name}" with a file of a site's folder assets, or with a shared one.
func ServeAsset(w http.ResponseWriter, r *http.Request, site fs.FS) (found bool) {
	name := "assets/" + r.PathValue("name")
	for _, files := range []fs.FS{site, shared} {
		if _, err := fs.Stat(files, name); err == nil {
			http.ServeFileFS(w, r, files, name)
			return true
		}
	}
	return false
}

// Download is the only way in which others' bytes are served: their HTML must not be drawn under our origin.
func Download(w http.ResponseWriter, name string, content []byte) {
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", `attachment; filename="`+name+`"`)
	_, _ = w.Write(content) // the browser has gone
}

// Cookie returns a cookie's value, or "" if the request has none of that name.
func Cookie(r *http.Request, name string) string {
	if cookie, err := r.Cookie(name); err == nil {
		return cookie.Value
	}
	return ""
}

// SetCookie keeps a cookie from scripts. It is Lax, so that a link from another site opens signed in; no GET changes a notification.
// A life below zero removes it.
func SetCookie(w http.ResponseWriter, cookie http.Cookie, life time.Duration) {
	cookie.Path, cookie.MaxAge, cookie.HttpOnly, cookie.SameSite = "/", int(life.Seconds()), true, http.SameSiteLaxMode
	http.SetCookie(w, &cookie)
}
