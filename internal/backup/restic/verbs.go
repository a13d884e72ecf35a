package restic

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"mothership/internal/engine"
)

// A Snapshot is restic's description of one.
type Snapshot struct {
	ID       string    `json:"id"`
	Time     time.Time `json:"time"`
	Hostname string    `json:"hostname"`
	Paths    []string  `json:"paths"`
	Tags     []string  `json:"tags"`
	Summary  Summary   `json:"summary"`
}

// A Summary says what a backup took.
type Summary struct {
	ID    string `json:"snapshot_id,omitempty"`
	Bytes int64  `json:"total_bytes_processed"`
	Added int64  `json:"data_added_packed"`
}

// firstRetries is how many failed requests show that a repository cannot be reached, before any work has begun.
const firstRetries = 2

// Init makes the repository.
func (c Client) Init(ctx context.Context) error {
	_, err := c.do(ctx, call{args: []string{"init"}, retries: firstRetries})
	return err
}

// Snapshots lists all snapshots, oldest first. It writes nothing to the repository.
func (c Client) Snapshots(ctx context.Context) (list []Snapshot, err error) {
	const limit = 10 * time.Minute
	silent := engine.FinalFault(Unreachable, fmt.Errorf("the repository %s did not answer within %s", c.Location, limit))
	ctx, cancel := context.WithTimeoutCause(ctx, limit, silent)
	defer cancel()
	var out bytes.Buffer
	if _, err := c.do(ctx, call{args: []string{"snapshots", "--json", "--no-lock"}, stdout: &out, retries: firstRetries}); err != nil {
		return nil, err
	}
	err = json.Unmarshal(out.Bytes(), &list)
	slices.SortStableFunc(list, func(a, b Snapshot) int { return a.Time.Compare(b.Time) })
	return list, err
}

// A Backup is what goes into one snapshot.
type Backup struct {
	Host string   `json:"host"`
	Tags []string `json:"tags"`
	// Parent is the snapshot whose unchanged files are not read again, or "".
	Parent string `json:"parent,omitempty"`
	// Paths are saved without the paths in Exclude.
	Paths   []string `json:"paths,omitempty"`
	Exclude []string `json:"exclude,omitempty"`
	// Patterns leave out all that matches.
	Patterns []string `json:"patterns,omitempty"`
	// With a Command, its output is saved as the one file in Paths.
	Command []string `json:"command,omitempty"`
}

// Backup makes a snapshot. One that lacks a file is forgotten again, so that it never passes for a backup.
func (c Client) Backup(ctx context.Context, b Backup) (summary Summary, err error) {
	args := []string{"backup", "--json", "--host", b.Host, "--tag", strings.Join(b.Tags, ",")}
	if b.Parent == "" {
		args = append(args, "--force")
	} else {
		args = append(args, "--parent", b.Parent)
	}
	for _, path := range b.Exclude {
		args = append(args, "--exclude", Literal(path))
	}
	for _, pattern := range b.Patterns {
		args = append(args, "--exclude", pattern)
	}
	if b.Command != nil {
		args = slices.Concat(args, []string{"--stdin-filename", b.Paths[0], "--stdin-from-command", "--"}, b.Command)
	} else {
		args = slices.Concat(args, []string{"--"}, b.Paths)
	}
	line, err := c.do(ctx, call{args: args, task: "back up"})
	_ = json.Unmarshal(line, &summary) // a failure has none
	switch {
	case err != nil && summary.ID != "":
		return Summary{}, errors.Join(err, c.withdraw(context.WithoutCancel(ctx), summary.ID))
	case err == nil && summary.ID == "":
		err = errors.New("restic named no snapshot")
	}
	return summary, err
}

// withdraw forgets a snapshot that is not whole. That needs the repository alone, so it waits for a backup that runs beside it.
func (c Client) withdraw(ctx context.Context, id string) error {
	err := c.Forget(ctx, []string{id}) // this also takes a dead restic's lock away, for which no wait would help
	if engine.FaultOf(err).Reason == Locked {
		_, err = c.once(ctx, call{args: []string{"forget", "--retry-lock", "10m", id}})
	}
	if err != nil {
		return fmt.Errorf("the snapshot %.8s lacks files, and is still listed: remove it with 'restic-controller exec -- forget %.8s' (%w)", id, id, err)
	}
	return nil
}

// Literal is the pattern that matches just one path.
func Literal(path string) string {
	return strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(path)
}

// A Restore takes a folder of a snapshot, or the patterns of Include within that folder.
type Restore struct {
	Snapshot string   `json:"snapshot"`
	Folder   string   `json:"folder"`
	Include  []string `json:"include,omitempty"`
	Target   string   `json:"target"`
}

// Restore writes files, and returns how many files and folders those are. It writes nothing to the repository, which may be full or locked.
func (c Client) Restore(ctx context.Context, r Restore) (int64, error) {
	args := []string{"restore", "--json", "--no-lock", "--sparse", r.Snapshot + ":" + cmp.Or(r.Folder, "/"), "--target", r.Target}
	for _, pattern := range r.Include {
		args = append(args, "--include", pattern)
	}
	line, err := c.do(ctx, call{args: args, task: "restore"})
	var summary struct {
		Files int64 `json:"total_files"`
	}
	_ = json.Unmarshal(line, &summary) // a failure has none
	return summary.Files, err
}

// Dump writes one file of a snapshot.
func (c Client) Dump(ctx context.Context, snapshot, path string, to io.Writer) error {
	_, err := c.do(ctx, call{args: []string{"dump", "--no-lock", snapshot, path}, stdout: to})
	return err
}

// Forget removes snapshots. Their data stays until Prune.
func (c Client) Forget(ctx context.Context, ids []string) error {
	for some := range slices.Chunk(ids, 1000) {
		if _, err := c.do(ctx, call{args: append([]string{"forget"}, some...)}); err != nil {
			return err
		}
	}
	return nil
}

// Prune deletes the data that no snapshot uses.
func (c Client) Prune(ctx context.Context) error {
	_, err := c.do(ctx, call{args: []string{"prune"}})
	return err
}

// Check checks the repository, and reads one of so many parts of its data. It returns the packs that are broken.
func (c Client) Check(ctx context.Context, part, parts int) (broken []string, err error) {
	line, err := c.do(ctx, call{args: []string{"check", "--json", fmt.Sprintf("--read-data-subset=%d/%d", part, parts)}})
	var summary struct {
		Broken []string `json:"broken_packs"`
	}
	_ = json.Unmarshal(line, &summary) // a repository that cannot be opened has none
	return summary.Broken, err
}

// DropBroken takes what is broken or gone out of the index, so that the next backup stores it again.
// restic leaves a copy of each pack in its working folder.
func (c Client) DropBroken(ctx context.Context, packs []string) error {
	if _, err := c.do(ctx, call{args: []string{"repair", "index"}}); err != nil || len(packs) == 0 {
		return err
	}
	_, err := c.do(ctx, call{args: append([]string{"repair", "packs"}, packs...)})
	return err
}

// TagRepaired is on a snapshot that has lost some of its content.
const TagRepaired = "repaired"

// MarkDamaged rewrites the snapshots that lack data, without that data, and gives them TagRepaired.
func (c Client) MarkDamaged(ctx context.Context, ids []string) error {
	if len(ids) == 0 { // restic would take that for all
		return nil
	}
	_, err := c.do(ctx, call{args: append([]string{"repair", "snapshots", "--forget"}, ids...)})
	return err
}
