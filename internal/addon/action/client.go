package action

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"mothership/internal/addon"
	"mothership/internal/component/observe"
)

// ErrAbsent means that no executor listens.
var ErrAbsent = addon.Unseen.Errorf("portal-executor does not run: start it with 'sudo systemctl enable --now portal-executor'")

// A Client asks the executor in the name of a user. It has no credential of its own.
type Client struct{ RunDir, Credential string }

// Open sends a request, with a body unless that is nil. The caller closes the answer.
func (c Client) Open(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	var content []byte
	if body != nil {
		content, _ = json.Marshal(body) // the types of this package
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://executor"+path, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Credential)
	reply, err := observe.SocketClient(Socket(c.RunDir)).Do(request)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, addon.Unseen.Errorf("portal-executor gives no answer")
	case err != nil:
		return nil, ErrAbsent
	case reply.StatusCode != http.StatusOK:
		defer reply.Body.Close()
		said, _ := io.ReadAll(io.LimitReader(reply.Body, 4<<10))
		return nil, addon.Cause(reply.StatusCode).Errorf("%s", strings.TrimSpace(string(said)))
	}
	return reply.Body, nil
}

// Ask is Open for an answer in JSON.
func (c Client) Ask(ctx context.Context, method, path string, body, answer any) error {
	reply, err := c.Open(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer reply.Close()
	return json.NewDecoder(reply).Decode(answer)
}
