// Package web serves the portal's pages: one document and its scripts, embedded as they are written.
package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"net/http"
)

//go:embed index.html assets
var content embed.FS

// policy makes the browser refuse any string that a script would turn into markup.
const policy = "default-src 'self'; base-uri 'none'; object-src 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

// Route adds the pages and their assets.
func Route(routes *http.ServeMux) {
	index, _ := content.ReadFile("index.html")
	// The script that starts the others is in the page itself, since a request of its own could fail too.
	start, _ := content.ReadFile("assets/start.js")
	index = bytes.Replace(index, []byte("</script>"), append(start, "</script>"...), 1)
	sum := sha256.Sum256(start)
	scripts := "; script-src 'self' 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	page := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", policy+scripts)
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
		_, _ = w.Write(index)
	}
	routes.HandleFunc("GET /{$}", page)
	routes.HandleFunc("GET /portal/", page)
	routes.Handle("GET /assets/{file}", http.FileServerFS(content))
}
