package podmansim

import (
	"net/http"
	"strconv"
	"time"
)

type logLine struct {
	at   time.Time
	text string
}

// logs sends a container's lines. With follow, the answer lasts as long as the container's current run.
func (p *podman) logs(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	p.requests++
	c := p.container(r.PathValue("name"))
	if c == nil {
		p.mu.Unlock()
		status, body := missing("container", r.PathValue("name"))
		reply(w, status, body)
		return
	}
	frames, run := c.logFrames(r), c.process
	p.mu.Unlock()
	reply(w, http.StatusOK, frames)
	if run == nil || r.FormValue("follow") != "true" {
		return
	}
	_ = http.NewResponseController(w).Flush()
	// A simulated container prints only when it starts.
	for tick := time.Tick(10 * time.Millisecond); p.stillRuns(c, run) && r.Context().Err() == nil; {
		<-tick
	}
}

func (p *podman) stillRuns(c *container, run *process) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return c.process == run
}

func (c *container) logFrames(r *http.Request) (frames []byte) {
	lines := c.log
	if tail, err := strconv.Atoi(r.FormValue("tail")); err == nil && tail >= 0 {
		lines = lines[max(0, len(lines)-tail):]
	}
	since, _ := time.Parse(time.RFC3339Nano, r.FormValue("since"))
	for _, line := range lines {
		if r.FormValue("timestamps") == "true" {
			line.text = line.at.Format(time.RFC3339Nano) + " " + line.text
		}
		if line.at.After(since) {
			frames = append(frames, frame(stdout, []byte(line.text))...)
		}
	}
	return frames
}
