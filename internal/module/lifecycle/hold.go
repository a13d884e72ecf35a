package lifecycle

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"mothership/internal/component"
	"mothership/internal/files/narhash"
	"mothership/internal/site/runlog"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// A rejection says that one release was rolled back, and how many times in a row.
type rejection struct {
	Release fingerprint `json:"release"`
	Count   int         `json:"count"`
	Reason  string      `json:"reason"`
	// Left says that the owner rolled it back. No change of the config then brings it in again.
	Left bool `json:"left,omitempty"`
	// New says that the update had brought something new. The last release did not note that, and also held releases that ran.
	New bool `json:"new,omitempty"`
}

// tries is how often a release is rolled back before it is held.
const tries = 2

func (r *rejection) holds() bool { return r != nil && r.Count >= tries }

// A fingerprint changes whenever there is a reason to try a release again.
type fingerprint struct {
	// Files covers the release, the site's config of the module, and its providers' scripts.
	Files string `json:"files"`
	// Shared covers the files outside its folder that it uses: lib/, and what its containers mount. The last release left it out.
	Shared string `json:"shared,omitempty"`
	// Services holds what providers add, such as image digests. One that could not tell is left out.
	Services map[string]string `json:"services,omitempty"`

	// imagesRun says that the images among Services are those that run. It is known only of a fingerprint that was just taken.
	imagesRun bool
}

// identity is the same text for the same release.
func (f fingerprint) identity() string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, f.Files, f.Shared, f.Services)))
}

// sameAs gives a provider that cannot tell today the benefit of the doubt, so that a registry's outage lifts no hold.
func (f fingerprint) sameAs(earlier fingerprint) bool {
	for name, value := range f.Services {
		if earlier.Services[name] != value {
			return false
		}
	}
	return f.Files == earlier.Files && f.Shared == cmp.Or(earlier.Shared, f.Shared)
}

// fingerprint identifies a release in the checkout. With alone set, the config and the providers' scripts do not count.
func (u *update) fingerprint(ctx context.Context, release subject, alone bool) fingerprint {
	digest := sha256.New()
	if !alone {
		digest.Write(u.before.Raw)
	}
	f := fingerprint{Services: map[string]string{}}
	if u.checkout.Commit != "" {
		f.Shared = fmt.Sprint(u.checkout.Digest, slices.Sorted(maps.Values(u.checkout.Mounts)))
	}
	dirs := []string{release.place.Dir}
	for _, s := range release.resolveAll(release.Dependencies()) {
		if s.scripts != "" && !alone {
			dirs = append(dirs, s.scripts)
		}
		if outcome := release.serve(ctx, s, component.Fingerprint); outcome.Ran && outcome.Err == nil {
			f.Services[string(s.Dependency)] = outcome.Fingerprint
			var reply history.Reply
			if s.Dependency == topology.Service && json.Unmarshal(outcome.Detail, &reply) == nil {
				f.imagesRun = !reply.Changed
			}
		}
	}
	for _, dir := range dirs {
		if target, err := filepath.EvalSymlinks(dir); err == nil {
			dir = target
		}
		hash, err := narhash.Tree(dir, func(path string) bool { return filepath.Base(path) != ".git" && !u.checkout.Written[path] })
		if err != nil {
			// Files that cannot be compared must not keep a fix out.
			hash = fmt.Sprint(os.Getpid(), err)
		}
		fmt.Fprintln(digest, hash)
	}
	f.Files = fmt.Sprintf("%x", digest.Sum(nil))
	return f
}

// isHeld forgets the rollbacks of another release, and reports whether this one has had its tries.
func (u *update) isHeld(ctx context.Context) bool {
	if r := u.record.Rejected; r != nil {
		now := u.fingerprint(ctx, u.target, r.Left)
		if r.Left && r.Release.Services == nil {
			r.Release.Services = maps.Clone(now.Services) // the rollback was killed before it could note the images
		}
		running := !u.changed && !r.concernsServices(now)
		if !u.followsTags { // a moved tag is not taken tonight, so it is no reason for another try
			delete(now.Services, topology.Service)
		}
		if running || !now.sameAs(r.Release) {
			u.record.Rejected = nil
		}
	}
	return u.record.Rejected.holds() && !u.options.insists()
}

// concernsServices reports whether what was rolled back may be something that a provider adds, such as an image.
func (r *rejection) concernsServices(now fingerprint) bool {
	if !r.New && !r.Left && now.imagesRun && len(now.Services) == 1 {
		return false
	}
	return len(now.Services)+len(r.Release.Services) > 0
}

// leaveHeld tests what runs in the held release's place.
func (u *update) leaveHeld(ctx context.Context) error {
	u.result.Action = runlog.Held
	u.result.Reason = fmt.Sprintf("this release is held (%s); it waits for a new release, or for --force", u.record.Rejected.Reason)
	failures, err := u.testInPlace(ctx)
	if failures != "" {
		u.result.Reason += "; the release that runs instead fails its tests: " + failures
	}
	return err
}

// countRollback counts the rollback of a new release once, however often a recovery takes that rollback up.
// A kill counts, since the release may have caused it. A run that was asked to stop does not.
func (u *update) countRollback(ctx context.Context, askedToStop bool) {
	a := u.record.Attempt
	skip := a.Counted || askedToStop || !u.changed || u.purpose != toRelease
	a.Counted = true
	if skip {
		return
	}
	if u.target.Session == nil { // a recovery: only the checkout can tell what was tried
		if tried := u.history.Pending; tried == nil || u.checkout == nil || !u.checkout.SameAs(tried.Files) {
			return
		}
		u.target = u.checkoutRelease()
	}
	u.reject(ctx)
}

// reject counts a rollback. The fingerprint is taken afterwards, so files that the scripts leave in their folder do not count.
func (u *update) reject(ctx context.Context) {
	count := 1
	if u.record.Rejected != nil {
		count += u.record.Rejected.Count
	}
	if u.incomplete { // another try would add to the damage
		count = max(count, tries)
	}
	u.record.Rejected = &rejection{Release: u.fingerprint(ctx, u.target, false), Count: count, Reason: u.result.Reason, New: true}
	u.result.NowHeld = u.record.Rejected.holds()
}
