// Command notebook is the app behind the proxy in the tests. It keeps rows in /data, and has a page for each kind of traffic.
package main

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const rows = "/data/rows"

func main() {
	if len(os.Args) > 1 { // notebook URL prints the status of a request from inside the container
		fetch(os.Args[1], os.Args[2])
		return
	}
	if os.Getenv("DAMAGE") != "" {
		_ = os.WriteFile(rows, nil, 0o644)
	}
	http.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, os.Getenv("TAG")) })
	http.HandleFunc("GET /rows", func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, rows) })
	http.HandleFunc("POST /rows", addRow)
	http.HandleFunc("/headers", func(w http.ResponseWriter, r *http.Request) { _ = r.Header.Write(w) })
	http.HandleFunc("/count", func(w http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, size)
	})
	http.HandleFunc("/events", events)
	http.HandleFunc("/echo", echo)
	listener, err := net.Listen("tcp", ":"+cmp.Or(os.Getenv("PORT"), "8080"))
	if err != nil {
		log.Fatal(err)
	}
	http.HandleFunc("/deafen", func(http.ResponseWriter, *http.Request) { _ = listener.Close() }) // the program runs on
	go func() { log.Print(http.Serve(listener, nil)) }()

	// It ends at once, as many apps do, so only the proxy lets requests finish.
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	<-stop
}

func addRow(w http.ResponseWriter, r *http.Request) {
	row, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	file, err := os.OpenFile(rows, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err == nil {
		defer file.Close()
		_, err = file.Write(append(row, '\n'))
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

func events(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	for tick := time.Tick(20 * time.Millisecond); r.Context().Err() == nil; <-tick {
		fmt.Fprintf(w, "data: %d\n", time.Now().UnixNano())
		_ = http.NewResponseController(w).Flush()
	}
}

func echo(w http.ResponseWriter, _ *http.Request) {
	connection, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer connection.Close()
	fmt.Fprint(connection, "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n")
	_, _ = io.Copy(connection, buffered)
}

func fetch(url, host string) {
	transport := http.DefaultTransport.(*http.Transport)
	transport.TLSClientConfig = &tls.Config{ServerName: host, InsecureSkipVerify: true}
	request, _ := http.NewRequest(http.MethodGet, url, nil)
	request.Host = host
	reply, err := transport.RoundTrip(request)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.StatusCode)
}
