// Package copier copies a topology's data from inside a container, since the site's user cannot read a volume.
//
// The container runs the runtime's own controller. It takes requests on its standard input, and ends with that.
package copier

import (
	"crypto/sha256"
	"fmt"
	"syscall"

	"mothership/internal/files/mirror"
)

// Self is this very program, also after an update has replaced its file.
const Self = "/proc/self/exe"

// Version tells this program from its earlier builds, without reading it.
func Version() (version string, size int64, err error) {
	var stat syscall.Stat_t
	err = syscall.Stat(Self, &stat)
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, stat.Ino, stat.Size, stat.Ctim))), stat.Size, err
}

// Verb is the hidden command of a controller that serves the requests.
const Verb = "copy"

// The container's mounts, relative to its working folder.
const (
	StoreDir = "store" // a folder for each copy, with a folder for each place
	DataDir  = "data"  // each place, by its folder's name
)

type action string

const (
	tidy    action = "tidy"    // delete the copies that are Doomed
	measure action = "measure" // begin the snapshot of a place, and say what it takes
	precopy action = "precopy"
	finish  action = "finish"
	discard action = "discard" // give up the snapshot of a place
	flush   action = "flush"   // make what is finished durable
	restore action = "restore"

	renew    action = "renew" // measure, for a snapshot that takes the place of the one in its folder
	settle   action = "settle"
	seal     action = "seal"
	keepOnly action = "keep-only" // delete all folders of a copy but those that are Kept
	adopt    action = "adopt"
)

type request struct {
	Action action
	Copy   string
	// Folder is that of the place. From is the folder in the copy that a restore reads.
	Folder, From string
	Skip         []string
	// Base is the earlier copy that a snapshot shares files with.
	Base   string
	Limit  int64
	Doomed []string
	Kept   []string
}

// A reply ends a request if it is Done. The replies before it report progress.
type reply struct {
	Done   bool
	Error  string
	NoRoom bool
	// Bytes is what has been copied so far. Once a snapshot is finished, it is the room that this takes, and Files the files that are new.
	// After a restore that had no room, it is the room that is still needed.
	Bytes, Files int64
	Size         mirror.Size
	Store        Store
}

// A Store is the state of the volume that holds the copies.
type Store struct {
	Copies     []string
	Used, Free int64
}
