package proxy

import (
	"fmt"
	"net/http"
	"strings"

	"mothership/internal/component/observe"
)

// originWide are the headers by which a reply would act on the whole of the portal's origin, or leave the app.
var originWide = []string{
	"Set-Cookie", "Clear-Site-Data", "Service-Worker-Allowed", "Strict-Transport-Security", "Alt-Svc", "Refresh",
	"Nel", "Report-To", "Reporting-Endpoints", "Access-Control-Allow-Credentials",
}

// confine makes an app's reply harmless to the portal. Its pages get an origin of their own, framed or not,
// so they cannot read the portal's storage; and their scripts can call only the app's own path.
func (c call) confine(reply *http.Response) error {
	header := reply.Header
	for _, name := range originWide {
		header.Del(name)
	}
	policy := "sandbox allow-scripts allow-forms allow-modals allow-downloads; frame-ancestors 'self'; form-action 'none'"
	if !strings.HasPrefix(c.host, "[") { // a policy cannot name an IPv6 address
		policy += "; connect-src " + c.host + c.prefix + "/"
	}
	header.Add("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Access-Control-Allow-Origin", "null")
	header.Set("Access-Control-Expose-Headers", "*")
	if !c.public {
		header.Set("Cache-Control", "no-store")
	} else if reply.StatusCode == http.StatusUnauthorized {
		header.Del("WWW-Authenticate") // the browser would ask for a password in the portal's name
	}
	if header.Get("Location") == "" {
		return nil
	}
	location, err := c.relocate(reply)
	if header.Set("Location", location); err != nil && reply.StatusCode/100 != 3 {
		header.Del("Location")
		return nil
	}
	return err
}

// relocate translates a Location within the app to the portal's path for it, and refuses any other.
func (c call) relocate(reply *http.Response) (string, error) {
	to, err := reply.Location()
	if err != nil {
		return "", err
	}
	at, _ := observe.ParseAddress("http://" + to.Host)
	if to.Host != c.endpoint && to.Host != c.host && (at.Host != c.at.Host || at.Port != c.at.Port) {
		return "", fmt.Errorf("it redirects to %.100q, which is not its workload", to.Host)
	}
	within := resolveDots(to.Path)
	if !strings.HasPrefix(within, c.prefix+"/") {
		within = c.prefix + "/" + strings.TrimPrefix(strings.TrimPrefix(within, c.at.Path+"/"), "/")
	}
	to.Scheme, to.Host, to.User, to.Opaque, to.Path, to.RawPath = "", "", nil, "", within, ""
	return to.String(), nil
}

// preflight lets a sandboxed console, whose origin is "null", send the bearer that it was handed. No other site is let.
func preflight(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Origin") != "null" {
		http.Error(w, "requests from another site are refused", http.StatusForbidden)
		return
	}
	w.Header().Set("Access-Control-Allow-Origin", "null")
	w.Header().Set("Access-Control-Allow-Methods", "*")
	w.Header().Set("Access-Control-Allow-Headers", "Authorization, *")
	w.Header().Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
}
