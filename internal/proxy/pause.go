package proxy

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"mothership/internal/engine"
	"mothership/internal/site"
)

// A reload closes the connections that are idle, and an HTTP/1.1 client that is just sending its next request loses it.
// A connection with a request under way is closed cleanly, after the answer. So busy clients are paused in a request first.
const (
	// fastLink leads to the gates. Without it, Caddy finds no gate open, and takes the slow way, which passes PauseSocket.
	fastLink  = "fast"
	pauseName = "pause.sock"
	// PauseSocket takes connections and never answers. A request goes on when it closes, also if that is by a kill.
	PauseSocket = Mount + "/" + pauseName
	// gatherTime is how long busy clients get to send their next request.
	gatherTime = 200 * time.Millisecond
)

// IsFast reports whether Caddy has the fast way to the gates. A killed reload leaves it without.
func IsFast(root site.Root) bool {
	_, err := os.Lstat(filepath.Join(Dir(root), fastLink))
	return err == nil
}

// MakeFast gives Caddy the fast way to the gates.
func MakeFast(root site.Root) error {
	if err := os.Symlink(gatesName, filepath.Join(Dir(root), fastLink)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// WhilePaused calls reload while new requests wait. The caller holds the lock LockName.
func WhilePaused(ctx context.Context, root site.Root, reload func() error) error {
	folder, err := os.Open(Dir(root))
	if err != nil {
		return err
	}
	defer folder.Close()
	socket := shortPath(folder, pauseName)
	_ = os.Remove(socket) // a kill may have left it
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", socket)
	if err != nil {
		return err
	}
	defer listener.Close()
	_ = os.Remove(filepath.Join(Dir(root), fastLink)) // it may be missing
	if err = engine.Sleep(ctx, gatherTime); err == nil {
		err = reload()
	}
	// Caddy answers a load before its old server has begun to shut down.
	return errors.Join(err, MakeFast(root), engine.Sleep(context.WithoutCancel(ctx), gatherTime))
}
