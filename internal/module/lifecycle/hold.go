package lifecycle

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"mothership/internal/component"
	"mothership/internal/files/narhash"
)

// A rejection says that one release was rolled back, and how many times in a row.
type rejection struct {
	Release fingerprint `json:"release"`
	Count   int         `json:"count"`
	Reason  string      `json:"reason"`
}

func (r *rejection) holds() bool { return r != nil && r.Count >= 2 }

// A fingerprint changes whenever there is a reason to try a release again.
type fingerprint struct {
	// Files covers the release, the site's config of the module, and its providers' scripts.
	Files string `json:"files"`
	// Services holds what providers add, such as image digests. One that could not tell is left out.
	Services map[string]string `json:"services,omitempty"`
}

// sameAs gives a provider that cannot tell today the benefit of the doubt, so that a registry's outage lifts no hold.
func (f fingerprint) sameAs(earlier fingerprint) bool {
	for name, value := range f.Services {
		if earlier.Services[name] != value {
			return false
		}
	}
	return f.Files == earlier.Files
}

func (u *update) fingerprint(ctx context.Context) fingerprint {
	digest := sha256.New()
	digest.Write(u.upgrade.Current.Raw)
	f := fingerprint{Services: map[string]string{}}
	dirs := []string{u.dir}
	for _, s := range u.services {
		if s.scripts != "" {
			dirs = append(dirs, s.scripts)
		}
		if outcome := u.serve(ctx, s, component.Fingerprint); outcome.Ran && outcome.Err == nil {
			f.Services[string(s.Dependency)] = outcome.Fingerprint
		}
	}
	for _, dir := range dirs {
		if target, err := filepath.EvalSymlinks(dir); err == nil {
			dir = target
		}
		hash, err := narhash.Tree(dir, func(path string) bool { return filepath.Base(path) != ".git" })
		if err != nil {
			// Files that cannot be compared must not keep a fix out.
			hash = fmt.Sprint(os.Getpid(), err)
		}
		fmt.Fprintln(digest, hash)
	}
	f.Files = fmt.Sprintf("%x", digest.Sum(nil))
	return f
}

// isHeld forgets the rollbacks of another release, and reports whether this one has had its two tries.
func (u *update) isHeld(ctx context.Context) bool {
	if u.record.Rejected != nil && !u.fingerprint(ctx).sameAs(u.record.Rejected.Release) {
		u.record.Rejected = nil
	}
	return u.record.Rejected.holds() && !u.options.Force
}

// reject counts a rollback. The fingerprint is taken afterwards, so files that the scripts leave in their folder do not count.
func (u *update) reject(ctx context.Context) {
	count := 1
	if u.record.Rejected != nil {
		count += u.record.Rejected.Count
	}
	u.record.Rejected = &rejection{Release: u.fingerprint(ctx), Count: count, Reason: u.result.Reason}
	u.result.NowHeld = u.record.Rejected.holds()
}
