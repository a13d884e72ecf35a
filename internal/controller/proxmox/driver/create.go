package driver

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mothership/internal/controller/proxmox/api"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/guest"
	"mothership/internal/site/settings"
)

// imageStorage is where each node keeps images and templates.
const imageStorage = "local"

func rejected(format string, args ...any) error {
	return engine.PermanentFault("spec-rejected", fmt.Errorf(format, args...))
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
		on, err = node, m.createFromImage(ctx, d, node)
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
	return "", rejected("%s is up and has a storage %q: correct the module's node or storage", strings.TrimSpace("no node "+m.Node), m.Storage)
}

func (m *machine) clone(ctx context.Context, d *Driver, cluster api.Cluster) (node string, err error) {
	id, _ := strconv.Atoi(m.Image)
	template := cluster.Guests[id]
	if !template.Bool("template") || template["type"] != guest.VM {
		return "", rejected("there is no VM template with the id %q to clone", m.Image)
	}
	return template["node"], d.client.Do(ctx, http.MethodPost, api.Path(template["node"], guest.VM, id)+"/clone", api.Params{
		"newid": strconv.Itoa(m.VMID), "name": m.Name, "description": mark(m.Identity), "full": "1", "storage": m.Storage,
	})
}

func (m *machine) gibibytes() int64 { return (m.Disk + 1<<30 - 1) >> 30 }

func (m *machine) createFromImage(ctx context.Context, d *Driver, node string) error {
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

// fetch has the node download the module's image, unless it has it, and returns its volume.
func (m *machine) fetch(ctx context.Context, d *Driver, node, content, name string) (string, error) {
	storage, volume := "/nodes/"+node+"/storage/"+imageStorage, imageStorage+":"+content+"/"+name
	present, err := d.client.List(ctx, storage+"/content", api.Params{"content": content})
	address := strings.TrimRight(m.ImageLocation, "/") + "/" + m.Image
	switch {
	case err != nil || find(present, "volid", volume) != nil:
		return volume, err
	case !strings.HasPrefix(address, "http") && content == "vztmpl":
		return "", rejected("node %s lacks the template: run 'pveam download %s %s' there", node, imageStorage, name)
	case !strings.HasPrefix(address, "http") || content == "import" && slices.Contains(packed, path.Ext(m.Image)):
		return "", rejected("Proxmox cannot fetch or unpack %s itself: put it, unpacked, on node %s as %s", address, node, volume)
	}
	return volume, d.client.Do(ctx, http.MethodPost, storage+"/download-url", api.Params{"content": content, "filename": name, "url": address})
}

// cloudInit lets the site's user into a new machine with its own keys, and has it take an address by DHCP.
func (m *machine) cloudInit(config api.Fields) api.Params {
	params := api.Params{"ciuser": "tappaas", "ipconfig0": "ip=dhcp"}
	if keys := publicKeys(); keys != "" { // Proxmox decodes this once more, and takes no + for a space
		params["sshkeys"] = strings.ReplaceAll(url.QueryEscape(keys), "+", "%20")
	}
	if !slices.ContainsFunc(slices.Collect(maps.Values(config)), func(value string) bool { return strings.Contains(value, "cloudinit") }) {
		slots := []string{"ide2", "ide3", "ide1", "ide0"}
		if i := slices.IndexFunc(slots, func(slot string) bool { return config[slot] == "" }); i >= 0 {
			params[slots[i]] = m.Storage + ":cloudinit"
		}
	}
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
