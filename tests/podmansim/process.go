package podmansim

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A process is one run of a container, at addresses of its own on loopback.
type process struct {
	// addresses are those on its networks, and standIn is where it listens for a subnet that is not on loopback.
	addresses map[string]netip.Addr
	standIn   string
	ready     bool
	server    *http.Server
	ports     []net.Listener
	// kill ends a real program, and waits for that. It is nil for any other container.
	kill func()
	// end is when it exits by itself, or zero.
	end time.Time
}

func (c *container) env(name string) string {
	if value, set := c.spec.Env[name]; set {
		return value
	}
	for _, pair := range c.image.config.Env {
		if value, set := strings.CutPrefix(pair, name+"="); set {
			return value
		}
	}
	return ""
}

func (p *podman) launch(c *container) error {
	addresses, err := p.allocate(c)
	if err != nil {
		return err
	}
	run := &process{addresses: addresses, standIn: fmt.Sprintf("127.%d.%d.%d", 128+rand.N(120), rand.N(256), 1+rand.N(250))}
	run.server = &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if !run.ready {
			panic(http.ErrAbortHandler)
		}
		fmt.Fprintln(w, c.env("TAG"))
	})}
	for _, port := range c.spec.PortMappings {
		if port.Protocol == "udp" {
			continue
		}
		// Whatever the mapping says, a simulated container is reached from this machine alone.
		host := "127.0.0.1"
		if strings.HasPrefix(port.HostIP, "127.") {
			host = port.HostIP
		}
		listener, err := net.Listen("tcp", fmt.Sprint(host, ":", port.HostPort))
		if err != nil {
			run.close()
			return fmt.Errorf("cannot listen on the TCP port: %w", err)
		}
		run.serve(listener)
	}
	c.process = run
	p.act(c, run)
	return nil
}

// act does, in time, what a container's variables say.
func (p *podman) act(c *container, run *process) {
	after := func(delay time.Duration, do func()) {
		time.AfterFunc(delay, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			if c.process == run {
				do()
			}
		})
	}
	after(seconds(c.env("READY_AFTER")), func() {
		for network := range run.addresses {
			if listener, err := net.Listen("tcp", run.shownAt(network)+":8080"); err == nil {
				run.serve(listener)
			}
		}
		run.ready = true
	})
	if life := cmp.Or(c.image.life, c.env("DIE_AFTER")); life != "" {
		run.end = time.Now().Add(seconds(life))
		after(seconds(life), p.endOverdue)
	}
	var awaitFile func()
	awaitFile = func() {
		if status := c.readFile(c.env("EXIT_FILE")); status != "" {
			p.end(c, exitStatus(status))
		} else {
			after(10*time.Millisecond, awaitFile)
		}
	}
	if c.env("EXIT_FILE") != "" {
		after(0, awaitFile)
	}
}

// readFile returns the content of a file in one of the container's mounts, or "".
func (c *container) readFile(path string) string {
	for _, mount := range c.mounts {
		if rest, within := strings.CutPrefix(path, mount.Destination+"/"); within {
			content, _ := os.ReadFile(filepath.Join(mount.Source, rest))
			return string(content)
		}
	}
	return ""
}

func exitStatus(text string) int32 {
	status, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	return int32(status)
}

func seconds(text string) time.Duration {
	duration, _ := time.ParseDuration(text + "s")
	return duration
}

// endOverdue ends the containers whose time is up. Each request calls it too, since a timer is late on a busy machine.
func (p *podman) endOverdue() {
	for _, c := range p.containers {
		if run := c.process; run != nil && !run.end.IsZero() && !time.Now().Before(run.end) {
			p.end(c, exitStatus(cmp.Or(c.env("EXIT_STATUS"), "1")))
		}
	}
}

func (r *process) serve(listener net.Listener) {
	r.ports = append(r.ports, listener)
	go func() { _ = r.server.Serve(listener) }()
}

// close shuts each socket down first: a command that a test is starting holds a copy of it for a moment, which would keep the port.
func (r *process) close() {
	for _, listener := range r.ports {
		if raw, err := listener.(*net.TCPListener).SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_RDWR) })
		}
		_ = listener.Close()
	}
}

func (p *podman) end(c *container, status int32) {
	if c.process == nil {
		return
	}
	c.process.close()
	if c.process.kill != nil {
		c.process.kill()
	}
	c.detach()
	c.process, c.state.Status, c.state.Running, c.state.Paused, c.state.ExitCode = nil, "exited", false, false, status
	c.state.FinishedAt = time.Now()
	p.emitFor(c, "died")
	if c.spec.Remove != nil && *c.spec.Remove {
		p.remove(c)
	}
}

// behave does what the container's image does on each start.
func (c *container) behave() {
	printed := "started\n"
	if c.image.onStart != nil {
		folders := map[string]string{}
		for _, mount := range c.mounts {
			if mount.RW {
				folders[mount.Destination] = mount.Source
			}
		}
		printed += c.image.onStart(folders)
	}
	for line := range strings.Lines(printed) {
		c.log = append(c.log, logLine{time.Now(), line})
	}
}
