package proxmoxsim

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Storage is one that every node has.
type Storage struct {
	Type, Content string
	Shared        int
}

// factoryStorage has the two storages of a new node, a ZFS pool and a backup server.
func factoryStorage() map[string]Storage {
	return map[string]Storage{
		"local": {"dir", "backup,iso,vztmpl", 0}, "local-lvm": {"lvmthin", "images,rootdir", 0},
		"tanka1": {"zfspool", "images,rootdir", 0}, "tappaas_backup": {"pbs", "backup", 1},
	}
}

var unsafeInName = regexp.MustCompile(`[^a-zA-Z0-9_.-]`)

func (c *Cluster) download(r request) (any, error) {
	storage, content := r.params["storage"], r.params["content"]
	if !slices.Contains(strings.Split(c.Storage[storage].Content, ","), content) {
		return nil, fmt.Errorf("storage '%s' is not configured for content-type '%s'", storage, content)
	}
	return c.start(r, "download", func() error {
		c.Volumes = append(c.Volumes, fmt.Sprintf("%s:%s/%s", storage, content, unsafeInName.ReplaceAllString(r.params["filename"], "_")))
		return nil
	})
}

// disks returns the storage of each disk of a guest, by the disk's entry in the config.
func (c *Cluster) disks(g *Guest) map[string]Storage {
	disks := map[string]Storage{}
	for _, value := range g.Config {
		if name, _, _ := strings.Cut(value, ":"); strings.Contains(value, ",size=") {
			disks[value] = c.Storage[name]
		}
	}
	return disks
}

func (c *Cluster) checkSnapshots(g *Guest) error {
	for disk, storage := range c.disks(g) {
		if (storage.Type == "dir" || storage.Type == "nfs") && !strings.Contains(disk, ".qcow2") {
			return fmt.Errorf("snapshot feature is not available")
		}
	}
	return nil
}

func (c *Cluster) checkReplication(job Fields) error {
	id, _ := strconv.Atoi(job["guest"])
	g := c.Guests[id]
	if g == nil || g.Node == job["target"] {
		return fmt.Errorf("source and target must not be identical")
	}
	if c.version < 9 && c.lacks("Datastore.Allocate") {
		return fmt.Errorf("permission check failed (/storage, Datastore.Allocate)")
	}
	err := fmt.Errorf("no replicatable volumes found")
	for disk, storage := range c.disks(g) {
		switch {
		case storage.Shared == 1:
		case storage.Type != "zfspool":
			return fmt.Errorf("missing replicate feature on volume '%s'", disk)
		default:
			err = nil
		}
	}
	return err
}

// cloneDisks moves the disks of a cloned config to the storage that the request names.
func cloneDisks(config, params Fields) {
	for key, value := range config {
		if _, volume, _ := strings.Cut(value, ":"); strings.Contains(value, ",size=") {
			config[key] = params["storage"] + ":" + strings.Replace(volume, ",", extension(params["format"] == "qcow2")+",", 1)
		}
	}
}

func extension(qcow2 bool) string {
	if qcow2 {
		return ".qcow2"
	}
	return ""
}

// purge takes a destroyed guest out of the backup jobs. A job that loses its last guest is deleted.
func (c *Cluster) purge(vmid string) {
	jobs := c.Sections["/cluster/backup"]
	for id, job := range jobs {
		others := slices.DeleteFunc(strings.Split(job["vmid"], ","), func(other string) bool { return other == vmid })
		job["vmid"] = strings.Join(others, ",")
		if len(others) == 0 {
			delete(jobs, id)
		}
	}
}
