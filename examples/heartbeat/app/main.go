// Command heartbeat is an example addon. `heartbeat serve` is its primary, and `heartbeat work` its worker.
package main

import (
	"cmp"
	"context"
	"log"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	roles := map[string]func(context.Context, *store) error{"serve": serve, "work": work}
	if len(os.Args) != 2 || roles[os.Args[1]] == nil || os.Getenv("STORAGE_KEY") == "" {
		log.Fatal("usage: STORAGE_KEY=... heartbeat serve|work")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	s := &store{dir: cmp.Or(os.Getenv("DATA_DIR"), "/data"), vault: newVault(os.Getenv("STORAGE_KEY"))}
	if err := roles[os.Args[1]](ctx, s); ctx.Err() == nil {
		log.Fatal(err)
	}
}
