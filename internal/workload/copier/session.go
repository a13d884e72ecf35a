package copier

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/docker/go-units"

	"mothership/internal/cli/progress"
	"mothership/internal/engine"
	"mothership/internal/files/mirror"
	"mothership/internal/workload/history"
)

// A Mount is a place with where it lies: on Podman's host, or in a claim.
type Mount struct {
	history.Place
	// Path is mounted as a folder also for a volume. Podman would hand an empty volume over to the container's user.
	Path string
	// Skip lists paths within it that are other places.
	Skip     []string
	Writable bool
}

// A Session is one run of the container.
type Session struct {
	log     progress.Log
	input   *io.PipeWriter
	replies *json.Decoder
	said    *bytes.Buffer // its standard error, which is read once its output has ended
}

// NewSession talks to a container. attach joins its streams, and returns a channel that tells of its end.
func NewSession(log progress.Log, attach func(stdin io.Reader, stdout, stderr io.Writer) (<-chan error, error)) (*Session, error) {
	stdin, input := io.Pipe()
	output, stdout := io.Pipe()
	s := &Session{log: log, input: input, replies: json.NewDecoder(output), said: new(bytes.Buffer)}
	ended, err := attach(stdin, stdout, s.said)
	if err != nil {
		return nil, err
	}
	go func() {
		cause := cmp.Or(<-ended, io.ErrUnexpectedEOF)
		stdout.CloseWithError(cause)
		stdin.CloseWithError(cause)
	}()
	return s, nil
}

// Close ends the container, which its runtime then removes. It does not wait for that, since the app may be down.
func (s *Session) Close() { _ = s.input.Close() }

// NoRoom is the reason of the fault of a full disk.
const NoRoom = "no-room"

// reportEvery is how often a long copy says how far it is.
const reportEvery = 5 * time.Second

// ask sends a request, and waits for its end. task says what is done, and total how many bytes that may take, or 0.
func (s *Session) ask(ctx context.Context, r request, task string, total int64) (answer reply, err error) {
	defer s.log.Start(task)()
	defer context.AfterFunc(ctx, s.Close)()
	err = json.NewEncoder(s.input).Encode(r)
	for reported := time.Now(); err == nil && !answer.Done; {
		err = s.replies.Decode(&answer)
		if !answer.Done && time.Since(reported) >= reportEvery {
			reported = time.Now()
			s.log.Infof("%s: %s%s", task, units.HumanSize(float64(answer.Bytes)), ofTotal(total))
		}
	}
	switch {
	case ctx.Err() != nil:
		return answer, context.Cause(ctx)
	case err != nil:
		return answer, fmt.Errorf("%s: the container that copies the data has ended (%w) %.300s", task, err, s.said)
	case answer.NoRoom:
		return answer, engine.FinalFault(NoRoom, fmt.Errorf("%s: the disk is full", task))
	case answer.Error != "":
		return answer, fmt.Errorf("%s: %s", task, answer.Error)
	}
	return answer, nil
}

func ofTotal(total int64) string {
	if total == 0 {
		return ""
	}
	return " of about " + units.HumanSize(float64(total))
}

// Tidy deletes some copies. Used is -1 if none went.
func (s *Session) Tidy(ctx context.Context, doomed []string) (Store, error) {
	answer, err := s.ask(ctx, request{Action: tidy, Doomed: doomed}, "delete old snapshots", 0)
	return answer.Store, err
}

// Measure begins the snapshot of a place in a copy. See mirror.Snapshot for it, Precopy and Finish.
func (s *Session) Measure(ctx context.Context, id, base string, m Mount, limit int64) (mirror.Size, error) {
	answer, err := s.ask(ctx, request{Action: measure, Copy: id, Base: base, Folder: m.Folder(), Skip: m.Skip, Limit: limit}, "measure "+m.String(), 0)
	return answer.Size, err
}

// Precopy copies a place while it is in use.
func (s *Session) Precopy(ctx context.Context, m Mount, total int64) error {
	_, err := s.ask(ctx, request{Action: precopy, Folder: m.Folder()}, "copy "+m.String(), total)
	return err
}

// Finish copies what has changed. It returns the files and the bytes that the earlier copy lacks.
func (s *Session) Finish(ctx context.Context, m Mount) (files, bytes int64, err error) {
	answer, err := s.ask(ctx, request{Action: finish, Folder: m.Folder()}, "copy what changed in "+m.String(), 0)
	return answer.Files, answer.Bytes, err
}

// Discard gives up the snapshot of a place.
func (s *Session) Discard(ctx context.Context, id string, m Mount) error {
	_, err := s.ask(ctx, request{Action: discard, Copy: id, Folder: m.Folder()}, "leave out "+m.String(), 0)
	return err
}

// Flush makes the finished snapshots durable.
func (s *Session) Flush(ctx context.Context) error {
	_, err := s.ask(ctx, request{Action: flush}, "write the copy to disk", 0)
	return err
}

// Restore makes a place equal to a place of a copy.
func (s *Session) Restore(ctx context.Context, id string, from history.Place, into Mount) error {
	r := request{Action: restore, Copy: id, From: from.Folder(), Folder: into.Folder(), Skip: into.Skip}
	answer, err := s.ask(ctx, r, "restore "+into.String(), 0)
	if answer.NoRoom {
		return fmt.Errorf("%w: free at least %s on the disk of %s", err, units.HumanSize(float64(answer.Bytes)), into.Path)
	}
	return err
}
