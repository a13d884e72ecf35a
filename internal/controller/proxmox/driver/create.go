package driver

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mothership/internal/controller/proxmox/api"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/guest"
	"mothership/internal/site/settings"
)

func rejected(format string, args ...any) error {
	return engine.PermanentFault("spec-rejected", fmt.Errorf(format, args...))
}

// diffMissing is the step that makes the guest, or what a person has to set up first.
func (m *machine) diffMissing(cluster api.Cluster) engine.Diff {
	node, err := m.home(cluster)
	if err == nil {
		err = m.checkStorage(cluster, node)
	}
	if err != nil {
		return engine.ByHand("%s", err)
	}
	return engine.Diff{
		Action: engine.Create, Changes: []engine.Change{engine.Describe(engine.Harmless, "from %s %s", m.ImageType, m.Image)},
		Warnings: m.snapshotWarnings(cluster.StorageOn(node, m.Storage)),
	}
}

// create makes the guest, stopped, unless an earlier try has, and returns where it is.
func (m *machine) create(ctx context.Context, d *Driver) (at string, err error) {
	cluster, err := d.client.Cluster(ctx)
	if err != nil {
		return "", err
	}
	node, err := m.home(cluster)
	if err != nil {
		return "", err
	}
	on := cluster.Guests[m.VMID]["node"]
	switch {
	case on != "":
		config, err := d.configAt(ctx, api.Path(on, cluster.Guests[m.VMID]["type"], m.VMID))
		if err != nil || markedFor(config) != m.Module {
			return "", cmp.Or(err, rejected("the id %d has just been taken by another guest", m.VMID))
		}
	case m.Type == guest.Container:
		on, err = node, m.createContainer(ctx, d, node)
	case m.ImageType == "clone":
		on, err = m.clone(ctx, d, cluster)
	default:
		on, err = node, m.createFromImage(ctx, d, cluster.StorageOn(node, m.Storage))
	}
	if err == nil && on != node { // a template on a node's own storage can only be cloned there
		err = d.client.Do(ctx, http.MethodPost, api.Path(on, m.Type, m.VMID)+"/migrate", api.Params{"target": node})
	}
	return api.Path(node, m.Type, m.VMID), err
}

// home is the node that the module names, else the first that is up and has its storage.
func (m *machine) home(cluster api.Cluster) (string, error) {
	for _, storage := range cluster.Storage {
		if node := storage["node"]; storage["storage"] == m.Storage && cluster.Online(node) && (m.Node == "" || m.Node == node) {
			return node, nil
		}
	}
	return "", rejected("%s is up and has a storage %q: correct the module's node or storage, or give the token the role PVEDatastoreAdmin on it",
		strings.TrimSpace("no node "+m.Node), m.Storage)
}

func (m *machine) clone(ctx context.Context, d *Driver, cluster api.Cluster) (node string, err error) {
	id, _ := strconv.Atoi(m.Image)
	template := cluster.Guests[id]
	node = template["node"]
	var config api.Fields // the cluster's list is late to show a new template as one
	if template["type"] == guest.VM {
		config, err = d.configAt(ctx, api.Path(node, guest.VM, id))
	}
	if err != nil || !config.Bool("template") {
		return "", cmp.Or(err, rejected("there is no VM template with the id %q to clone", m.Image))
	}
	params := api.Params{"newid": strconv.Itoa(m.VMID), "name": m.Name, "description": mark(m.Identity), "full": "1", "storage": m.Storage}
	if holdsFiles(cluster.StorageOn(node, m.Storage)) {
		params["format"] = "qcow2"
	}
	return node, d.client.Do(ctx, http.MethodPost, api.Path(node, guest.VM, id)+"/clone", params)
}

func (m *machine) gibibytes() int64 { return (m.Disk + 1<<30 - 1) >> 30 }

func (m *machine) createFromImage(ctx context.Context, d *Driver, storage api.Fields) error {
	node := storage["node"]
	params := api.Params{
		"vmid": strconv.Itoa(m.VMID), "name": m.Name, "description": mark(m.Identity), "bios": m.BIOS, "ostype": m.OSType, "cpu": m.CPU,
		"scsihw": "virtio-scsi-single", "agent": "1", "serial0": "socket", "boot": "order=scsi0",
	}
	if m.BIOS == "ovmf" {
		params["efidisk0"] = m.Storage + ":1,efitype=4m"
	}
	var volume string
	var err error
	switch m.ImageType {
	case "iso":
		volume, err = m.fetch(ctx, d, node, "iso", m.Image)
		params["scsi0"], params["ide0"], params["boot"] = fmt.Sprint(m.Storage, ":", m.gibibytes()), volume+",media=cdrom", "order=scsi0;ide0"
	case "img":
		volume, err = m.fetch(ctx, d, node, "import", importName(m.Image))
		params["scsi0"] = m.Storage + ":0,import-from=" + volume
	default:
		err = rejected("imageType %q is not clone, img or iso", m.ImageType)
	}
	if err != nil {
		return err
	}
	for _, disk := range []string{"scsi0", "efidisk0"} {
		if params[disk] != "" && holdsFiles(storage) {
			params[disk] += ",format=qcow2"
		}
	}
	return d.client.Do(ctx, http.MethodPost, "/nodes/"+node+"/qemu", params)
}

var packed = []string{".zst", ".xz", ".gz", ".bz2"}

// importName is a disk image's name once it is unpacked, with an ending that Proxmox imports. Cloud images called .img are qcow2.
func importName(image string) string {
	if slices.Contains(packed, path.Ext(image)) {
		image = strings.TrimSuffix(image, path.Ext(image))
	}
	if !slices.Contains([]string{".qcow2", ".raw", ".vmdk"}, path.Ext(image)) {
		image += ".qcow2"
	}
	return image
}

func (m *machine) createContainer(ctx context.Context, d *Driver, node string) error {
	volume, err := m.fetch(ctx, d, node, "vztmpl", m.Image)
	if err != nil {
		return err
	}
	params := api.Params{
		"vmid": strconv.Itoa(m.VMID), "hostname": m.Name, "description": mark(m.Identity), "ostemplate": volume,
		"rootfs": fmt.Sprint(m.Storage, ":", m.gibibytes()), "unprivileged": "1", "features": "nesting=1",
	}
	if keys := publicKeys(); keys != "" {
		params["ssh-public-keys"] = keys
	}
	return d.client.Do(ctx, http.MethodPost, "/nodes/"+node+"/lxc", params)
}

// renamed matches the characters that Proxmox replaces in the name of a download.
var renamed = regexp.MustCompile(`[^a-zA-Z0-9_.-]`)

// fetch has the node download the module's image, unless it has it, and returns its volume.
func (m *machine) fetch(ctx context.Context, d *Driver, node, content, name string) (string, error) {
	storage, folder := "/nodes/"+node+"/storage/"+imageStorage, imageStorage+":"+content+"/"
	filename := renamed.ReplaceAllString(path.Base(name), "_")
	volume := folder + filename
	present, err := d.client.List(ctx, storage+"/content", api.Params{"content": content})
	address := strings.TrimRight(m.ImageLocation, "/") + "/" + m.Image
	switch {
	case err != nil || find(present, "volid", volume) != nil:
		return volume, err
	case find(present, "volid", folder+name) != nil: // a person has put it there
		return folder + name, nil
	case !strings.HasPrefix(address, "http") && content == "vztmpl":
		return "", rejected("node %s lacks the template: run 'pveam download %s %s' there", node, imageStorage, name)
	case !strings.HasPrefix(address, "http") || content == "import" && slices.Contains(packed, path.Ext(m.Image)):
		return "", rejected("Proxmox cannot fetch or unpack %s itself: put it, unpacked, on node %s as %s", address, node, volume)
	}
	return volume, d.client.Do(ctx, http.MethodPost, storage+"/download-url", api.Params{"content": content, "filename": filename, "url": address})
}

// cloudInit lets the site's user into a new machine with its own keys, and has it take an address by DHCP.
func (m *machine) cloudInit(config api.Fields) api.Params {
	params := api.Params{"ciuser": "tappaas", "ipconfig0": "ip=dhcp"}
	if keys := publicKeys(); keys != "" { // Proxmox decodes this once more, and takes no + for a space
		params["sshkeys"] = strings.ReplaceAll(url.QueryEscape(keys), "+", "%20")
	}
	hasSCSI := config["scsihw"] != ""
	for key, value := range config {
		if diskKey.MatchString(key) && strings.Contains(value, "cloudinit") {
			return params
		}
		hasSCSI = hasSCSI || strings.HasPrefix(key, "scsi")
	}
	if !hasSCSI { // cloud images have no driver for the default controller
		params["scsihw"] = "virtio-scsi-single"
	}
	slot := 1 // not on IDE, where many images never see the drive under OVMF
	for config[fmt.Sprint("scsi", slot)] != "" {
		slot++
	}
	params[fmt.Sprint("scsi", slot)] = m.Storage + ":cloudinit"
	return params
}

func publicKeys() string {
	var keys []string
	paths, _ := files.Matching(filepath.Join(settings.Home(), ".ssh"), "id_*.pub")
	for _, path := range paths {
		if key, err := files.ReadSecret(path); err == nil {
			keys = append(keys, key)
		}
	}
	return strings.Join(keys, "\n")
}
