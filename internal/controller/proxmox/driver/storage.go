package driver

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"mothership/internal/controller/proxmox/api"
	"mothership/internal/guest"
)

// imageStorage is where each node keeps images and templates.
const imageStorage = "local"

// holdsFiles reports whether a storage keeps each disk in a file. Such a disk has snapshots only in the format qcow2, and the default is raw.
func holdsFiles(storage api.Fields) bool {
	return slices.Contains([]string{"dir", "nfs", "cifs", "glusterfs"}, storage["plugintype"])
}

// requireContent fails if a storage is not set up for a content type. Only an administrator of all storage may change that.
// A storage that the token does not see is left for Proxmox to judge.
func requireContent(storage api.Fields, content string) error {
	if storage == nil || slices.Contains(items(storage["content"]), content) {
		return nil
	}
	return fmt.Errorf("storage %s does not take the content type %s: run 'pvesm set %[1]s --content %[3]s' on a node, and run this again",
		storage["storage"], content, strings.Join(append(items(storage["content"]), content), ","))
}

// checkStorage fails if the node cannot take the new guest's disks or its image.
func (m *machine) checkStorage(cluster api.Cluster, node string) error {
	disks, image := "images", map[string]string{"img": "import", "iso": "iso"}[m.ImageType]
	if m.Type == guest.Container {
		disks, image = "rootdir", "vztmpl"
	}
	if err := requireContent(cluster.StorageOn(node, m.Storage), disks); err != nil || image == "" {
		return err
	}
	return requireContent(cluster.StorageOn(node, imageStorage), image)
}

// snapshotWarnings tells of a new guest whose storage has no snapshots in any format.
func (m *machine) snapshotWarnings(storage api.Fields) []string {
	if m.Type != guest.Container || !holdsFiles(storage) {
		return nil
	}
	const warning = "a container on storage %s has no snapshots, so %s is only updated with --no-snapshot: prefer ZFS, LVM-thin or Ceph"
	return []string{fmt.Sprintf(warning, m.Storage, m.Module)}
}

var diskKey = regexp.MustCompile(`^(rootfs|(scsi|virtio|sata|ide|efidisk|tpmstate|mp)[0-9]+)$`)

// rawDiskWarnings tells of each disk that keeps an existing guest from having snapshots.
func (m *machine) rawDiskWarnings(cluster api.Cluster, config api.Fields) (warnings []string) {
	if isMothership(m.Identity) || config.Bool("template") { // an update takes none of these
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(config)) {
		volume, _, _ := strings.Cut(config[key], ",")
		storage, _, _ := strings.Cut(volume, ":")
		if diskKey.MatchString(key) && strings.HasSuffix(volume, ".raw") && holdsFiles(cluster.StorageOn(cluster.Guests[m.VMID]["node"], storage)) {
			warnings = append(warnings, fmt.Sprintf("guest %d has no snapshots, since %s is a raw file: in Proxmox, move it %s", m.VMID, key, toSnapshots))
		}
	}
	return warnings
}

// toSnapshots says where a disk has snapshots.
const toSnapshots = "to ZFS, LVM-thin or Ceph, or for a VM to the format qcow2"

// diskStorages names the storages that hold the disks which a failover needs.
func diskStorages(config api.Fields) []string {
	names := map[string]bool{}
	for key, value := range config {
		disk := api.Properties(value)
		name, _, isVolume := strings.Cut(value, ":")
		if diskKey.MatchString(key) && isVolume && disk.Get("media") != "cdrom" && disk.Get("replicate") != "0" {
			names[name] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// needsReplication reports whether a guest's disks have to be copied to the other node. It fails if they can never get there.
func needsReplication(cluster api.Cluster, config api.Fields, from, to string) (needed bool, err error) {
	for _, name := range diskStorages(config) {
		switch storage := cluster.StorageOn(from, name); {
		case storage == nil: // the token does not see it, so Proxmox is the judge
			needed = true
		case cluster.StorageOn(to, name) == nil:
			return false, fmt.Errorf("node %s has no storage %s for its disks: add that there, or name another node in the module's HANode", to, name)
		case storage.Bool("shared"):
		case storage["plugintype"] == "zfspool":
			needed = true
		default:
			return false, fmt.Errorf("storage %s (%s) is not shared and cannot be replicated, so no other node could start the guest: "+
				"move its disks to ZFS or to shared storage, or take cluster:ha out of the module", name, storage["plugintype"])
		}
	}
	return needed, nil
}
