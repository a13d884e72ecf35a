package driver

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"path"

	"mothership/internal/proxy"
)

// Caddy's config is built as data, and never as text. Of a route, only a checked host name and checked object names get into it.
type (
	fields = map[string]any
	list   = []any
)

const socketMount = "/admin"

// config is Caddy's whole config for a list of routes. Without routes, Caddy listens on no port.
func (s *siteFacts) config(routes []proxy.Route) []byte {
	config := fields{
		// The socket is root's. Its folder keeps everyone out but the site's user.
		"admin": fields{"listen": "unix/" + path.Join(socketMount, proxy.SocketName) + "|0666", "config": fields{"persist": false}},
		// The admin API would log each look at the requests under way.
		"logging": fields{"logs": fields{"default": fields{"exclude": list{"admin.api"}}}},
	}
	if len(routes) > 0 {
		authority := fields{"name": proxy.OwnCA, "root_common_name": proxy.OwnCA + " root", "intermediate_common_name": proxy.OwnCA + " intermediate"}
		authority["install_trust"] = false
		config["apps"] = fields{
			"http": fields{"http_port": s.HTTPPort, "https_port": s.HTTPSPort, "servers": fields{"site": s.server(routes)}},
			"tls":  s.certificates(routes),
			"pki":  fields{"certificate_authorities": fields{"local": authority}},
		}
	}
	text, _ := json.Marshal(config) // it is plain data
	return text
}

func (s *siteFacts) server(routes []proxy.Route) fields {
	var served list
	given := []string{}
	for _, route := range routes {
		handler := s.handler(route.AsAllowed(s.env.Config))
		served = append(served, fields{"match": list{fields{"host": list{route.Host}}}, "handle": list{handler}, "terminal": true})
		if s.isGiven(route) {
			given = append(given, route.Host)
		}
	}
	return fields{
		"listen": list{fmt.Sprint(":", s.HTTPSPort)},
		// HTTP/3 would need a UDP port too, and its early data comes from an address that is not proven.
		"protocols":       list{"h1", "h2"},
		"automatic_https": fields{"skip_certificates": given, "ignore_loaded_certificates": true},
		"routes":          append(served, always(page(http.StatusNotFound, "There is no app with this name here."))),
		"errors":          fields{"routes": list{always(retryPage("This app cannot be reached just now, as during an update. Try again in a minute."))}},
	}
}

func (s *siteFacts) certificates(routes []proxy.Route) fields {
	var public, private []string
	for _, route := range routes {
		if route.Public {
			public = append(public, route.Host)
		} else if !s.isGiven(route) {
			private = append(private, route.Host)
		}
	}
	acme := fields{"module": "acme"}
	if s.ACMEURL != "" {
		acme["ca"], acme["test_ca"] = s.ACMEURL, s.ACMEURL
	}
	if s.acmeAuthority != nil {
		// The id changes with the file, so that a new file is loaded.
		acme["trusted_roots_pem_files"], acme["@id"] = list{path.Join(proxy.Mount, acmeAuthorityName)}, fmt.Sprintf("acme-%.4x", sha256.Sum256(s.acmeAuthority))
	}
	var policies list
	if public != nil {
		policies = append(policies, fields{"subjects": public, "issuers": list{acme}})
	}
	if private != nil {
		policies = append(policies, fields{"subjects": private, "issuers": list{fields{"module": "internal"}}})
	}
	app := fields{"automation": fields{"policies": policies}}
	if s.given != nil {
		app["certificates"] = fields{"load_pem": list{fields{"certificate": string(s.givenChain), "key": string(s.givenKey)}}}
	}
	return app
}

func always(handlers ...any) fields { return fields{"handle": handlers} }

// when is a route for the requests that match any of the matchers.
func when(handler fields, matchers ...any) fields {
	return fields{"match": matchers, "handle": list{handler}}
}

func subroute(routes ...any) fields { return fields{"handler": "subroute", "routes": routes} }

func page(status int, text string) fields {
	headers := fields{"Content-Type": list{"text/plain; charset=utf-8"}, "Cache-Control": list{"no-store"}}
	return fields{"handler": "static_response", "status_code": status, "headers": headers, "body": text + "\n"}
}

func retryPage(text string) fields {
	reply := page(http.StatusServiceUnavailable, text)
	reply["headers"].(fields)["Retry-After"] = list{"30"}
	return reply
}
