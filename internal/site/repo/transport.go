package repo

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/plumbing/transport/client"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
)

// authFor returns the way to sign in at address, or nil if the address itself has all there is.
func authFor(ctx context.Context, address string) (transport.AuthMethod, error) {
	endpoint, err := transport.NewEndpoint(address)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%q is not a git address", Redact(address))
	case endpoint.Protocol == "ssh":
		if endpoint.Port == 22 && !strings.Contains(address, "://") { // user@host:path leaves the port to the SSH config
			endpoint.Port = 0
		}
		return sshAuthFor(ctx, endpoint)
	case endpoint.Protocol == "https":
		return tokenAuth(address, endpoint)
	}
	return nil, nil //nolint:nilnil // go-git takes nil for "none"
}

// installTransports must run before the first conversation. go-git keeps its transports in globals.
var installTransports = sync.OnceFunc(func() {
	gitssh.DefaultSSHConfig = nil // sshAuthFor has applied it
	for _, protocol := range []string{"http", "https", "ssh"} {
		client.InstallProtocol(protocol, adaptedTransport{client.Protocols[protocol]})
	}
})

// An adaptedTransport dials where the SSH config says, and speaks to Azure DevOps as that demands.
type adaptedTransport struct{ transport.Transport }

func (t adaptedTransport) NewUploadPackSession(endpoint *transport.Endpoint, auth transport.AuthMethod) (transport.UploadPackSession, error) {
	dialed := *endpoint
	if login, ok := auth.(*sshAuth); ok {
		dialed.Host, dialed.Port = login.host, login.port
	}
	session, err := t.Transport.NewUploadPackSession(&dialed, auth)
	if err == nil && isAzureDevOps(&dialed) {
		return multiAckSession{session}, nil
	}
	return session, err
}

func isAzureDevOps(endpoint *transport.Endpoint) bool {
	host := strings.ToLower(endpoint.Host)
	return strings.Contains(endpoint.Path, "/_git/") || strings.HasSuffix(host, "dev.azure.com") || strings.HasSuffix(host, ".visualstudio.com")
}

// A multiAckSession asks for multi_ack. go-git reads such an answer, but never asks for it.
type multiAckSession struct{ transport.UploadPackSession }

func (s multiAckSession) UploadPack(ctx context.Context, request *packp.UploadPackRequest) (*packp.UploadPackResponse, error) {
	if err := request.Capabilities.Set(capability.MultiACKDetailed); err != nil {
		return nil, err
	}
	return s.UploadPackSession.UploadPack(ctx, request)
}
