package copier

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"mothership/internal/files/mirror"
)

type server struct {
	snapshots map[string]*mirror.Snapshot // by the place's folder
	progress  mirror.Progress
}

// Serve answers requests until its input ends. It then returns at once, even in the middle of a request:
// whoever sent that has been killed, and the next command must find nothing at work.
func Serve(in io.Reader, out io.Writer) error {
	debug.SetMemoryLimit(70 << 20)
	requests, closed := make(chan request), make(chan error, 1)
	go func() {
		for decoder := json.NewDecoder(in); ; {
			var r request
			if err := decoder.Decode(&r); err != nil {
				closed <- err
				return
			}
			requests <- r
		}
	}()
	s, encoder := &server{snapshots: map[string]*mirror.Snapshot{}}, json.NewEncoder(out)
	done := make(chan reply)
	for tick, busy := time.Tick(time.Second), false; ; {
		var err error
		select {
		case r := <-requests:
			busy = true
			s.progress.Store(0)
			go func() { done <- s.answer(r) }()
		case answer := <-done:
			busy, err = false, encoder.Encode(answer)
		case <-tick:
			if busy {
				err = encoder.Encode(reply{Bytes: s.progress.Load()})
			}
		case err = <-closed:
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (s *server) answer(r request) reply {
	answer, err := s.do(r)
	answer.Done = true
	if err != nil {
		answer.Error, answer.NoRoom = err.Error(), isNoRoom(err)
	}
	return answer
}

func isNoRoom(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

func (s *server) do(r request) (answer reply, err error) {
	live := mirror.Tree{Path: filepath.Join(DataDir, r.Folder), Skip: r.Skip}
	dir, snapshot := filepath.Join(StoreDir, r.Copy, r.Folder), s.snapshots[r.Folder]
	switch r.Action {
	case tidy:
		answer.Store, err = tidyStore(r.Doomed)
	case measure:
		base := ""
		if r.Base != "" {
			base = filepath.Join(StoreDir, r.Base, r.Folder)
		}
		s.snapshots[r.Folder] = mirror.NewSnapshot(live, dir, base)
		answer.Size, err = s.snapshots[r.Folder].Measure(r.Limit)
	case precopy:
		err = snapshot.Precopy(&s.progress)
	case finish:
		err = snapshot.Finish(&s.progress)
		answer.Bytes, answer.Files = snapshot.Added, snapshot.Copied
		delete(s.snapshots, r.Folder)
	case discard:
		delete(s.snapshots, r.Folder)
		err = mirror.Remove(dir)
	case flush:
		err = mirror.Sync(StoreDir)
	case restore:
		from := filepath.Join(StoreDir, r.Copy, r.From)
		if err = mirror.Restore(from, live, &s.progress); isNoRoom(err) {
			answer.Bytes = mirror.Lacking(from, live)
		}
	default:
		return s.doStanding(r, live, dir)
	}
	return answer, err
}

// doStanding does the actions on the copies that backups use.
func (s *server) doStanding(r request, live mirror.Tree, dir string) (answer reply, err error) {
	switch r.Action {
	case renew:
		if s.snapshots[r.Folder], err = mirror.Renew(live, dir); err == nil {
			answer.Size, err = s.snapshots[r.Folder].Measure(0)
		}
	case settle:
		answer.Files, err = s.snapshots[r.Folder].Settle(&s.progress)
	case seal:
		err = s.snapshots[r.Folder].Seal()
		delete(s.snapshots, r.Folder)
	case keepOnly:
		entries, _ := os.ReadDir(dir) // the copy need not exist
		for _, entry := range entries {
			if !slices.Contains(r.Kept, entry.Name()) {
				err = errors.Join(err, mirror.Remove(filepath.Join(dir, entry.Name())))
			}
		}
	case adopt:
		answer.Files, err = mirror.Adopt(filepath.Join(StoreDir, Arrivals(r.Copy), r.Folder), dir)
	default:
		err = fmt.Errorf("no action %q", r.Action)
	}
	return answer, err
}

func tidyStore(doomed []string) (store Store, err error) {
	entries, err := os.ReadDir(StoreDir)
	for _, entry := range entries {
		if !slices.Contains(doomed, entry.Name()) {
			store.Copies = append(store.Copies, entry.Name())
		} else {
			err = errors.Join(err, mirror.Remove(filepath.Join(StoreDir, entry.Name())))
		}
	}
	var system syscall.Statfs_t
	if err = cmp.Or(err, syscall.Statfs(StoreDir, &system)); err != nil {
		return store, err
	}
	store.Free = int64(system.Bavail) * system.Bsize
	if len(store.Copies) < len(entries) {
		store.Used, err = mirror.Usage(StoreDir)
	} else {
		store.Used = -1 // nothing went, so the walk is spared
	}
	return store, err
}
