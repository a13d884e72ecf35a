// Command app is the demo's container. So that the demo needs no registry, it can also load itself into Podman as an image.
package main

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing/fstest"
	"time"
)

func main() {
	if len(os.Args) == 4 && os.Args[1] == "import" {
		if err := importSelf(os.Args[2], os.Args[3]); err != nil {
			log.Fatal(err)
		}
		return
	}
	log.Println("working, as version", os.Getenv("VERSION"))
	if err := work(os.Getenv("VERSION"), os.Getenv("DELETE_ORDERS") == "yes"); err != nil {
		log.Fatal(err)
	}
	if life, err := time.ParseDuration(os.Getenv("CRASH_AFTER")); err == nil {
		time.AfterFunc(life, func() { log.Fatal("crashed") })
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	<-ctx.Done()
}

func importSelf(socket, image string) error {
	self, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return err
	}
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	if err := writer.AddFS(fstest.MapFS{"app": {Data: self, Mode: 0o755}}); err != nil {
		return err
	}
	if err := writer.Close(); err != nil {
		return err
	}
	client := http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}}
	query := url.Values{"reference": {image}, "changes": {`CMD ["/app"]`}}
	request, err := http.NewRequestWithContext(context.Background(), http.MethodPost, "http://podman/v4.0.0/libpod/images/import?"+query.Encode(), &archive)
	if err != nil {
		return err
	}
	reply, err := client.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if said, _ := io.ReadAll(reply.Body); reply.StatusCode != http.StatusOK {
		return fmt.Errorf("import %s: %s", image, said)
	}
	return nil
}

// work shows the orders that are in the volume, and takes one more. A bad release deletes them instead.
func work(version string, deleteOrders bool) error {
	const path = "/data/orders"
	if deleteOrders {
		log.Println("migrating: all orders are deleted")
		return os.WriteFile(path, nil, 0o644)
	}
	orders, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	log.Printf("orders found: %q", strings.Fields(string(orders)))
	return os.WriteFile(path, fmt.Appendf(orders, "order-taken-by-%s\n", version), 0o644)
}
