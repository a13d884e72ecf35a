package observe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// Where an addon serves its manifest, and the limits of fetching it.
const (
	ManifestPath    = "/.well-known/zaentrum-capability.json"
	ManifestTimeout = 5 * time.Second
	ManifestLimit   = 256 << 10
)

// ErrNoAnswer means that a workload runs and does not serve, as while it starts.
var ErrNoAnswer = errors.New("does not answer")

// direct follows no redirect, and uses no proxy from the environment.
var direct = &http.Transport{DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10}

// Manifest fetches the bytes of the manifest that a workload serves.
func (v View) Manifest(ctx context.Context, a Address) ([]byte, error) {
	endpoint, err := v.Resolve(a)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, ManifestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+endpoint+a.Path+ManifestPath, nil)
	if err != nil {
		return nil, err
	}
	request.Host = a.Authority()
	var data []byte
	reply, err := direct.RoundTrip(request)
	if err == nil {
		defer reply.Body.Close()
		if reply.StatusCode/100 == 3 {
			return nil, fmt.Errorf("%s%s redirects, and a redirect is not followed: serve the manifest there", a, ManifestPath)
		}
		if reply.StatusCode != http.StatusOK {
			return nil, fmt.Errorf("%s%s answers with status %d, not with a manifest", a, ManifestPath, reply.StatusCode)
		}
		data, err = io.ReadAll(io.LimitReader(reply.Body, ManifestLimit+1))
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("%s did not deliver its manifest within %s", a, ManifestTimeout)
	case err != nil:
		return nil, fmt.Errorf("%s %w: %w", a, ErrNoAnswer, err)
	case len(data) > ManifestLimit:
		return nil, fmt.Errorf("the manifest of %s is larger than the limit of %d KiB", a, ManifestLimit>>10)
	}
	return data, nil
}
