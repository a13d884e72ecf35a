// Package narhash hashes source trees as Nix does: content, names, link targets and the executable bit count; times do not.
package narhash

import (
	"crypto/sha256"
	"fmt"

	"github.com/nix-community/go-nix/pkg/nar"
	"github.com/nix-community/go-nix/pkg/nixhash"
)

// Tree returns the hash of dir, as "sha256-…", with only the paths that keep accepts. A refused folder is left out whole.
func Tree(dir string, keep func(path string) bool) (string, error) {
	digest := sha256.New()
	err := nar.DumpPathFilter(digest, dir, func(path string, _ nar.NodeType) bool { return path == dir || keep(path) })
	if err != nil {
		return "", fmt.Errorf("hash %s: %w", dir, err)
	}
	return nixhash.MustNewHash(nixhash.SHA256, digest.Sum(nil)).Format(nixhash.SRI, true), nil
}
