// Package outbox tells the owner of each fault once when it opens, and once when it closes.
//
// One file holds the open problems and the notices that no route has taken yet. Both change in one write, so a kill loses no notice.
// A kill just after a delivery repeats that one notice.
package outbox

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/site/mask"
	"mothership/internal/site/notice"
	"mothership/internal/site/problem"
	"mothership/internal/site/settings"
)

const (
	version = 1
	// maxQueue bounds the notices that wait. Beyond it the oldest go, and the next notice says how many.
	maxQueue = 200
	// lockWait bounds the wait for another process, which may be in the middle of a slow delivery.
	lockWait = 5 * time.Minute
)

type content struct {
	Version int              `json:"version"`
	Open    map[string]entry `json:"open"`
	Queue   []letter         `json:"queue"`
	Dropped int              `json:"dropped,omitempty"`
}

// An entry is an open problem, with what the owner has heard of it.
type entry struct {
	Problem  problem.Problem  `json:"problem"`
	Tracking problem.Tracking `json:"tracking"`
	// Seen is when it was first seen.
	Seen time.Time `json:"seen"`
	Told *told     `json:"told,omitempty"`
}

// told is what a notice said of a problem.
type told struct {
	What     string `json:"what"`
	Title    string `json:"title"`
	Revision string `json:"revision,omitempty"`
	// IsFault is cleared when a fault becomes advice. If it is a fault again, that is news. WasFault calls for a notice at its end.
	IsFault  bool `json:"isFault,omitempty"`
	WasFault bool `json:"wasFault,omitempty"`
}

type letter struct {
	notice.Notice
	At time.Time `json:"at"`
}

func file(root site.Root) string { return root.State("outbox.json") }

func read(root site.Root) (content, files.StateFile, error) {
	c, state := content{Version: version, Open: map[string]entry{}}, files.StateFile{Path: file(root)}
	if err := state.Load(&c); err != nil || c.Open == nil {
		return content{Version: version, Open: map[string]entry{}}, files.StateFile{Path: file(root)}, err
	}
	return c, state, nil
}

// A Summary is what the outbox knows.
type Summary struct {
	// Open has the problems as they were last seen, by key.
	Open map[string]problem.Problem
	// Waiting counts the notices that no route has taken yet.
	Waiting int
}

// Read changes nothing. A file that cannot be read counts as empty: the next write replaces it, and open faults are told again.
func Read(root site.Root) Summary {
	c, _, _ := read(root)
	return c.summary()
}

func (c *content) summary() Summary {
	summary := Summary{Open: map[string]problem.Problem{}, Waiting: len(c.Queue)}
	for key, e := range c.Open {
		summary.Open[key] = e.problem()
	}
	return summary
}

// An Outbox is one process's handle on the file. One goroutine uses it at a time.
type Outbox struct {
	env local.Env
	// unsaved is the content while the disk takes no write. Notices then still go out, and only once.
	unsaved *content
}

// Open returns the site's outbox.
func Open(env local.Env) *Outbox { return &Outbox{env: env} }

// RereadRoutes takes the routes from the settings as they are now. Settings that cannot be read change nothing.
func (o *Outbox) RereadRoutes() {
	if now, err := settings.Load(settings.Path()); err == nil {
		o.env.Settings.Notify = now.Notify
	}
}

// edit changes the content under the lock. The change counts even if it cannot be saved.
func (o *Outbox) edit(ctx context.Context, change func(*content)) {
	lock, err := o.lock(ctx, "outbox")
	if err != nil && ctx.Err() != nil {
		return
	}
	defer lock.Release()
	c, state, err := read(o.env.Config)
	if err != nil {
		o.env.Log.Warnf("earlier notices are forgotten: %s", err)
	}
	if o.unsaved != nil {
		c = *o.unsaved
	}
	change(&c)
	if over := len(c.Queue) - maxQueue; over > 0 {
		c.Queue, c.Dropped = c.Queue[over:], c.Dropped+over
	}
	err = state.Save(&c)
	if err != nil && o.unsaved == nil {
		o.env.Log.Warnf("the outbox cannot be saved: %s", err)
	}
	o.unsaved = nil
	if err != nil {
		o.unsaved = &c
	}
}

// lock fails on a disk that is too full for a new file. The callers then go on without the lock.
func (o *Outbox) lock(ctx context.Context, name string) (files.Lock, error) {
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	return files.WaitLock(ctx, o.env.Config.LockFile(name), files.Exclusive)
}

// Post queues a notice of something that is already over.
func (o *Outbox) Post(ctx context.Context, n notice.Notice) {
	n.Body = mask.For(o.env).Text(n.Body)
	if notice.HasRoute(o.env) {
		o.edit(ctx, func(c *content) { c.Queue = append(c.Queue, letter{n, time.Now()}) })
	}
}

// ErrNotTaken means that no route took a notice.
var ErrNotTaken = errors.New("a notice was NOT sent, and is kept for another try")

// Deliver sends the queued notices, oldest first, and stops at one that no route takes. It lists the routes that took any.
func (o *Outbox) Deliver(ctx context.Context) (routes []string, err error) {
	if o.unsaved == nil && Read(o.env.Config).Waiting == 0 {
		return nil, nil
	}
	turn, _ := o.lock(ctx, "outbox-delivery")
	defer turn.Release()
	for ctx.Err() == nil {
		var next *letter
		var dropped int
		o.edit(ctx, func(c *content) {
			if len(c.Queue) > 0 {
				next, dropped = &c.Queue[0], c.Dropped
			}
		})
		if next == nil {
			return routes, err
		}
		took, refusal := notice.Send(ctx, o.env, next.asOf(time.Now(), dropped))
		if len(took) == 0 {
			return routes, fmt.Errorf("%w: %w", ErrNotTaken, refusal)
		}
		routes, err = took, refusal
		o.env.Log.Infof("notice sent: %s (%s)", strings.Join(took, ", "), next.Headline)
		o.edit(context.WithoutCancel(ctx), func(c *content) { c.remove(*next, dropped) })
	}
	return routes, errors.Join(err, context.Cause(ctx))
}

func (c *content) remove(sent letter, dropped int) {
	if len(c.Queue) > 0 && c.Queue[0].Notice == sent.Notice {
		c.Queue = c.Queue[1:]
	}
	c.Dropped -= dropped
}

// lateAfter is the delay from which a notice says that it is late.
const lateAfter = 10 * time.Minute

func (l letter) asOf(now time.Time, dropped int) notice.Notice {
	n := l.Notice
	if dropped > 0 {
		n.Body = fmt.Sprintf("%d older notices could not be delivered, and were dropped.\n%s", dropped, n.Body)
	}
	if now.Sub(l.At) > lateAfter {
		n.Body = fmt.Sprintf("This notice is from %s, and could not be delivered sooner. 'mothership status' shows the site as it is now.\n\n%s",
			site.ShowTime(l.At), n.Body)
	}
	return n
}
