// Package console serves the web console: static files, which hold no data and need no
// key. All that it shows, the browser gets from the public API under the user's own.
//
// The files in assets are served as they are written. They build every element through
// lib/dom.js, which takes strings only as text, and the policy below has the browser refuse
// any other way of turning a string into markup or code.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"
)

// Path is where every gateway serves the web console.
const Path = "/console"

//go:embed assets
var assets embed.FS

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

// mediaTypes are not left to package mime, which takes the machine's word for them.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Beside serves the console under its path, and leaves every other request to the API.
func Beside(public http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, inside := strings.CutPrefix(r.URL.Path, Path+"/")
		switch {
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			public.ServeHTTP(w, r)
		case r.URL.Path == Path:
			// Relative, as all of its addresses are, so that a proxy may put a prefix before them.
			w.Header().Set("Location", path.Base(Path)+"/")
			w.WriteHeader(http.StatusFound)
		case !inside:
			public.ServeHTTP(w, r)
		default:
			if served := serve(w, r, name); !served {
				public.ServeHTTP(w, r)
			}
		}
	})
}

// serve reports whether there is such a file.
func serve(w http.ResponseWriter, r *http.Request, name string) bool {
	if name == "" {
		name = "index.html"
	}
	content, err := assets.ReadFile("assets/" + name)
	if err != nil {
		return false
	}
	h := w.Header()
	h.Set("Content-Type", mediaTypes[path.Ext(name)])
	h.Set("Content-Security-Policy", policy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	// The browser asks each time, so it never mixes the files of two builds.
	h.Set("Cache-Control", "no-cache")
	h.Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	return true
}
