package helper

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"mothership/internal/controller/kubernetes/api"
	"mothership/internal/workload/copier"
	"mothership/internal/workload/kube"
)

// DefaultImage has a shell, tar and restic.
const DefaultImage = "docker.io/restic/restic:0.18.1"

const programsPath = "/mothership/programs"

// idle keeps the container until whoever has attached to it goes, also by a kill. If nobody comes, it ends by itself.
const idle = "read -t 300 _ && cat"

// A pod is a container beside some claims, into which this very program has been copied.
type pod struct {
	Crew
	name, program string
	// leave ends the container.
	leave func()
}

// start mounts what lies in claims, and copies in what lies on this machine. mounts go by their path in the container.
func (c Crew) start(ctx context.Context, purpose string, mounts map[string]copier.Mount) (*pod, error) {
	defer c.Env.Log.Start("start the Job that works on the data")()
	image := cmp.Or(c.Env.Settings.Backup.Image, DefaultImage)
	labels, spec := c.podSpec(image, mounts)
	running, err := c.run(ctx, purpose, labels, spec, func(pod corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning })
	if err != nil {
		return nil, fmt.Errorf("the Job that works on the data cannot run, with the image %s of the setting backup.image: %w", image, err)
	}
	held, holder := io.Pipe()
	go func() {
		// A container that has ended shows in the next command.
		_ = c.Client.Attach(context.WithoutCancel(ctx), running.Name, api.Streams{Stdin: io.MultiReader(strings.NewReader("\n"), held), Stdout: io.Discard})
	}()
	p := &pod{Crew: c, name: running.Name, leave: func() { _ = holder.Close() }}
	err = p.install(ctx)
	for at, mount := range mounts {
		if err == nil && path.IsAbs(mount.Path) {
			err = p.upload(ctx, mount.Path, at)
		}
	}
	if err != nil {
		p.leave()
		return nil, err
	}
	return p, nil
}

func (c Crew) podSpec(image string, mounts map[string]copier.Mount) (labels, spec kube.Object) {
	volumes, byClaim := []kube.Object{}, map[string]string{}
	var mounted []kube.Object
	add := func(at, folder string, writable bool) {
		claim, within, _ := strings.Cut(folder, "/")
		if byClaim[claim] == "" {
			byClaim[claim] = fmt.Sprint("v", len(volumes))
			volumes = append(volumes, kube.Object{"name": byClaim[claim], "persistentVolumeClaim": kube.Object{"claimName": claim}})
		}
		mounted = append(mounted, kube.Object{"name": byClaim[claim], "mountPath": at, "subPath": within, "readOnly": !writable})
	}
	for _, at := range slices.Sorted(maps.Keys(mounts)) {
		if folder, found := strings.CutPrefix(mounts[at].Path, inClaim); found {
			add(at, folder, mounts[at].Writable)
		}
	}
	labels, spec = kube.Object{}, kube.Object{"nodeSelector": kube.Object{corev1.LabelArchStable: runtime.GOARCH}}
	if len(mounted) > 0 { // the store spares the next Job the upload of this program
		add(programsPath, path.Join(c.StoreClaim(), programsFolder), true)
		kube.KeepWithData(c.Record.Name, labels, spec)
	}
	spec["volumes"], spec["containers"] = volumes, []kube.Object{{
		"name": "helper", "image": image, "imagePullPolicy": corev1.PullIfNotPresent, "command": []string{"sh", "-c", idle}, "workingDir": "/",
		"stdin": true, "stdinOnce": true, "securityContext": kube.Object{"runAsUser": 0, "runAsGroup": 0}, "volumeMounts": mounted,
	}}
	return labels, spec
}

// shell runs a script with some arguments.
func (p *pod) shell(ctx context.Context, input io.Reader, script string, args ...string) error {
	var said bytes.Buffer
	if err := p.Client.Exec(ctx, p.name, append([]string{"sh", "-ec", script, "sh"}, args...), api.Streams{Stdin: input, Stderr: &said}); err != nil {
		return fmt.Errorf("%w %.300s", err, bytes.TrimSpace(said.Bytes()))
	}
	return nil
}

// install copies this program into the container, in place of its earlier builds. A copy that was cut short never gets the name.
func (p *pod) install(ctx context.Context) error {
	version, size, err := copier.Version()
	if err != nil {
		return err
	}
	if p.program = path.Join(programsPath, version); p.shell(ctx, nil, `test -x "$1"`, p.program) == nil {
		return nil
	}
	binary, err := os.Open(copier.Self)
	if err != nil {
		return err
	}
	defer binary.Close()
	const script = `mkdir -p "$1"; cd "$1"; rm -f ./*; cat >new; test "$(wc -c <new)" -eq "$3"; chmod 755 new; sync; mv new "$2"`
	if err := p.shell(ctx, binary, script, programsPath, version, fmt.Sprint(size)); err != nil {
		return fmt.Errorf("copy kubernetes-controller into its Job: %w", err)
	}
	return nil
}

func (p *pod) upload(ctx context.Context, folder, at string) error {
	reader, writer := io.Pipe()
	written := make(chan error, 1)
	go func() {
		archive := tar.NewWriter(writer)
		err := cmp.Or(archive.AddFS(os.DirFS(folder)), archive.Close())
		written <- err
		writer.CloseWithError(err)
	}()
	err := p.shell(ctx, reader, `mkdir -p "$1"; tar -xf - -C "$1"; cat >/dev/null`, at)
	_ = reader.Close() // it never fails
	if err = cmp.Or(err, <-written); err != nil {
		return fmt.Errorf("copy %s into a Job: %w", folder, err)
	}
	return nil
}

// serve runs a verb of this program. The container ends with the session.
func (p *pod) serve(ctx context.Context, verb string) (*copier.Session, error) {
	return copier.NewSession(p.Env.Log, func(stdin io.Reader, stdout, stderr io.Writer) (<-chan error, error) {
		ended := make(chan error, 1)
		go func() {
			defer p.leave()
			ended <- p.Client.Exec(context.WithoutCancel(ctx), p.name, []string{p.program, verb}, api.Streams{Stdin: stdin, Stdout: stdout, Stderr: stderr})
		}()
		return ended, nil
	})
}

// StartCopier is that of runner.Data.
func (c Crew) StartCopier(ctx context.Context, places []copier.Mount) (*copier.Session, error) {
	mounts := map[string]copier.Mount{"/" + copier.StoreDir: {Path: c.StorePath(), Writable: true}}
	for _, mount := range places {
		mounts[path.Join("/", copier.DataDir, mount.Folder())] = mount
	}
	p, err := c.start(ctx, "copy", mounts)
	if err != nil {
		return nil, err
	}
	return p.serve(ctx, copier.Verb)
}
