package api

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/containers/podman/v5/pkg/bindings/containers"
)

func logOptions(tail int) *containers.LogOptions {
	options := new(containers.LogOptions).WithStdout(true).WithStderr(true)
	if tail >= 0 {
		options = options.WithTail(strconv.Itoa(tail))
	}
	return options
}

// Logs passes on what a container printed. A negative tail means all of it.
func (c *Client) Logs(ctx context.Context, id string, tail int, each func(text string)) error {
	return c.logs(ctx, id, logOptions(tail), each)
}

func (c *Client) logs(ctx context.Context, id string, options *containers.LogOptions, each func(text string)) error {
	lines, done := make(chan string), make(chan error, 1)
	go func() {
		done <- containers.Logs(bound{ctx, c.connection}, id, options, lines, lines)
		close(lines)
	}()
	for line := range lines {
		each(line)
	}
	return <-done
}

// A LogCursor is how far a container's log has been followed.
type LogCursor struct {
	// Tail limits the first reading, as for Logs.
	Tail int
	// last is the time of the last line, and seen the number of lines with that time. Before any line, last is when the reading began.
	last time.Time
	seen int
}

// Follow passes on a container's lines after the cursor, until the container ends. It moves the cursor, so that the next call repeats no line.
func (c *Client) Follow(ctx context.Context, id string, cursor *LogCursor, each func(text string)) error {
	options, from := logOptions(cursor.Tail), *cursor
	if !from.last.IsZero() {
		options = logOptions(-1).WithSince(from.last.Add(-time.Microsecond).Format(time.RFC3339Nano))
	} else if cursor.Tail == 0 {
		cursor.last = time.Now()
	}
	return c.logs(ctx, id, options.WithFollow(true).WithTimestamps(true), func(stamped string) {
		stamp, text, _ := strings.Cut(stamped, " ")
		at, err := time.Parse(time.RFC3339Nano, stamp)
		switch {
		case err != nil:
			each(stamped)
		case from.seen > 0 && at.Before(from.last):
		case from.seen > 0 && at.Equal(from.last):
			from.seen--
		case at.Equal(cursor.last):
			cursor.seen++
			each(text)
		default:
			cursor.last, cursor.seen = at, 1
			each(text)
		}
	})
}

// LastLines returns the end of what a container printed, or nothing if that cannot be had.
func (c *Client) LastLines(ctx context.Context, id string, count int) (lines []string) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_ = c.Logs(ctx, id, count, func(text string) {
		for line := range strings.Lines(text) {
			lines = append(lines, strings.TrimRight(line, "\r\n"))
		}
	})
	return lines[max(0, len(lines)-count):]
}
