package copier

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
)

// ServeRelay copies between its streams and a socket, until either side ends.
func ServeRelay(ctx context.Context, socket string, in io.Reader, out io.Writer) error {
	connection, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return err
	}
	return join(connection, in, out)
}

// ServeAccept is ServeRelay for the one connection that it takes on a new socket. It writes a line break as soon as it listens.
func ServeAccept(ctx context.Context, socket string, in io.Reader, out io.Writer) error {
	_ = os.Remove(socket) // that of an earlier run, which nobody may have connected to
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", socket)
	if err != nil {
		return err
	}
	listener.(*net.UnixListener).SetUnlinkOnClose(false) // by then the name may be that of the next run
	defer listener.Close()
	if _, err := io.WriteString(out, "\n"); err != nil {
		return err
	}
	connection, err := listener.Accept()
	if err != nil {
		return err
	}
	return join(connection, in, out)
}

func join(connection net.Conn, in io.Reader, out io.Writer) error {
	go func() {
		defer connection.Close()
		_, _ = io.Copy(connection, in) // the other copy ends with it
	}()
	if _, err := io.Copy(out, connection); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}
