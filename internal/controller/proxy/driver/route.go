package driver

import (
	"cmp"
	"net"
	"net/http"
	"path"
	"time"

	"mothership/internal/proxy"
)

// handler is all that happens to a request for a route: the check of its client, the sign-in, and the way to the app.
// What cannot be enforced any more, since the settings or the zones have changed, closes the route.
func (s *siteFacts) handler(route proxy.Route) fields {
	var steps list
	if !route.Public {
		refusal := page(http.StatusForbidden, "This app is private. It can be reached only from the site's own networks.")
		allowed, except := s.clients(route)
		if len(allowed) == 0 {
			return refusal
		}
		// remote_ip is the address of the connection. No header changes it.
		outside := list{fields{"not": list{from(allowed)}}}
		if len(except) > 0 {
			outside = append(outside, from(except))
		}
		steps = append(steps, when(refusal, outside...))
	}
	if route.SignIn {
		signIn, err := s.signIn()
		if err != nil {
			return retryPage("This app needs a sign-in, and the sign-in service is not set up.")
		}
		steps = append(steps, signIn...)
	}
	if route.Address != "" {
		return subroute(append(steps, always(forward(route, route.Address, proxy.Patience)))...)
	}
	return throughGate(route, steps)
}

func from(ranges []string) fields { return fields{"remote_ip": fields{"ranges": ranges}} }

// throughGate forwards a request that has passed the steps to the address in the route's gate.
// Caddy allocates 1 MiB whenever it reads a file, so only the rare requests do that: scripts, streams, and those that must wait.
func throughGate(route proxy.Route, steps list) fields {
	gate := route.Gate()
	script := fields{"vars": fields{"{http.request.local.host}": list{proxy.ScriptsAddress}}, "remote_ip": fields{"ranges": loopback}}
	streams := list{
		fields{"header": fields{"Upgrade": list{"*"}}},
		fields{"header": fields{"Accept": list{"text/event-stream"}}},
		fields{"method": list{"CONNECT"}},
	}
	wait := forward(route, gate.VisitorsDial(), proxy.Patience)

	// The app may have died before its gate was shut. A request then waits too, unless the app may have acted on it.
	direct := subroute(always(forward(route, gate.OpenDial(), time.Nanosecond)))
	neverSent := fields{"vars_regexp": fields{"{http.error.message}": fields{"pattern": "^dial "}}}
	direct["errors"] = fields{"routes": list{
		when(wait, neverSent, fields{"method": list{"GET", "HEAD"}}),
		always(page(http.StatusBadGateway, "The app stopped while it was working on this request.")),
	}}

	// With this policy, Caddy takes the entry that it has listed without another look at it.
	isOpen := fields{"file": fields{"root": gate.OpenFolder(), "try_files": list{"/*"}, "try_policy": "first_exist_fallback"}}
	all := subroute(append(steps,
		when(forward(route, gate.ScriptsDial(), proxy.Patience), script),
		when(forward(route, gate.StreamsDial(), proxy.Patience), streams...),
		when(direct, isOpen),
		always(afterPause(wait)),
	)...)
	all["errors"] = fields{"routes": list{
		when(retryPage("This app has been stopped."), fields{"vars": fields{gate.VisitorsDial(): list{proxy.Stopped}}}),
		always(fields{"handler": "error", "status_code": http.StatusServiceUnavailable, "error": "{http.error.message}"}),
	}}
	return all
}

// afterPause sends a request without its body to the pause socket. That always ends in an error, at once unless
// a reload is under way. The handler then gets the request.
func afterPause(handler fields) fields {
	pause := subroute(always(fields{
		"handler": "reverse_proxy", "upstreams": list{fields{"dial": "unix/" + proxy.PauseSocket}},
		"rewrite":   fields{"method": "GET", "uri": "/?pause={http.request.uuid}"},
		"transport": fields{"protocol": "http", "response_header_timeout": "5s"},
	}))
	pause["errors"] = fields{"routes": list{always(handler)}}
	return pause
}

// forward tries an upstream until it takes the connection. With any patience, Caddy leaves the body open for the next try.
func forward(route proxy.Route, dial string, patience time.Duration) fields {
	// The address of a container that has gone does not answer at all, so a try must not take long.
	transport := fields{"protocol": "http", "dial_timeout": "250ms"}
	handler := fields{
		"handler": "reverse_proxy", "upstreams": list{fields{"dial": dial}}, "transport": transport,
		// No request has this method, so none is sent twice.
		"load_balancing": fields{"try_duration": patience.String(), "try_interval": "40ms", "retry_match": list{fields{"method": list{"NONE"}}}},
		// Without this, a reload for another app would close the WebSockets.
		"stream_close_delay": "8760h",
	}
	if route.UpstreamTLS { // a container's certificate is its own, and the connection never leaves this machine
		transport["tls"] = fields{"insecure_skip_verify": true, "server_name": route.Host}
		handler["headers"] = fields{"request": fields{"set": fields{"Host": list{"{http.request.hostport}"}}}}
	}
	if route.UpstreamHTTP1 {
		transport["versions"] = list{"1.1"}
	}
	return handler
}

const outpostPath = "/outpost.goauthentik.io/"

// identityHeaders tell the app who has signed in.
var identityHeaders = []string{
	"X-Authentik-Username", "X-Authentik-Groups", "X-Authentik-Entitlements", "X-Authentik-Email", "X-Authentik-Name", "X-Authentik-Uid",
}

// signIn asks Authentik's outpost about each request. Only a 2xx lets the request go on; the visitor gets any other answer.
func (s *siteFacts) signIn() (list, error) {
	server, err := proxy.SignInServer(s.env.Settings.Authentik)
	if err != nil {
		return nil, err
	}
	outpost := func() fields {
		transport, port := fields{"protocol": "http"}, "80"
		if server.Scheme == "https" {
			transport["tls"], port = fields{}, "443"
		}
		if server.Scheme == "https" && s.signInCAs != nil {
			transport["tls"] = fields{"ca": fields{"provider": "file", "pem_files": list{path.Join(proxy.Mount, signInCAsName)}}}
		}
		dial := net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), port))
		return fields{"handler": "reverse_proxy", "upstreams": list{fields{"dial": dial}}, "transport": transport}
	}
	signedIn := list{always(fields{"handler": "vars"})} // an empty list would send the outpost's answer to the visitor
	for _, name := range identityHeaders {
		value := "{http.reverse_proxy.header." + name + "}"
		pass := fields{"handler": "headers", "request": fields{"set": fields{name: list{value}}}}
		signedIn = append(signedIn, when(pass, fields{"not": list{fields{"vars": fields{value: list{""}}}}}))
	}
	ask := outpost()
	ask["rewrite"] = fields{"method": "GET", "uri": outpostPath + "auth/caddy"}
	ask["headers"] = fields{"request": fields{"set": fields{"X-Forwarded-Method": list{"{http.request.method}"}, "X-Forwarded-Uri": list{"{http.request.uri}"}}}}
	ask["handle_response"] = list{fields{"match": fields{"status_code": list{2}}, "routes": signedIn}}
	return list{
		// A visitor must not say who they are. Some apps read an underscore as a hyphen.
		always(fields{"handler": "headers", "request": fields{"delete": list{"X-Authentik*", "X_Authentik*"}}}),
		when(outpost(), fields{"path": list{outpostPath + "*"}}),
		always(ask),
	}, nil
}
