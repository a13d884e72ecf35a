package observe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"mothership/internal/files"
)

// ListenOnSocket opens a socket in run_dir for its owner and its group, which is the portal's.
func ListenOnSocket(ctx context.Context, path string) (net.Listener, error) {
	if err := errors.Join(files.MakeDir(filepath.Dir(path), 0o755), files.Remove(path)); err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o660); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// SocketClient sends each request to a socket of this machine.
func SocketClient(path string) *http.Client {
	return &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", path)
		},
	}}
}

// AskWatcher reads what the watcher serves at a path.
func AskWatcher(ctx context.Context, runDir, path string, answer any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://watcher"+path, nil)
	if err != nil {
		return err
	}
	reply, err := SocketClient(WatcherSocket(runDir)).Do(request)
	if errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("this user may not open the watcher's socket, %s", WatcherSocket(runDir))
	}
	if err != nil {
		return errors.New("the watcher, 'podman-controller watch', does not answer")
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		said, _ := io.ReadAll(io.LimitReader(reply.Body, 1000))
		return fmt.Errorf("the watcher says: %s", strings.TrimSpace(string(said)))
	}
	return json.NewDecoder(reply.Body).Decode(answer)
}
