package helper

import (
	"archive/tar"
	"context"
	"io"
	"os"

	"mothership/internal/controller/podman/api"
	"mothership/internal/workload/copier"
)

const (
	repository = "localhost/mothership-copier"
	program    = "podman-controller"
)

// ensureImage returns an image that holds this very program. It removes the images of earlier versions.
func ensureImage(ctx context.Context, client *api.Client) (string, error) {
	version, size, err := copier.Version()
	if err != nil {
		return "", err
	}
	name := repository + ":" + version
	if image, err := client.Image(ctx, name); image != nil || err != nil {
		return name, err
	}
	earlier, _ := client.Tags(ctx, repository)
	for _, other := range earlier {
		if other != name {
			_ = client.RemoveImage(ctx, other) // an image that is in use goes the next time
		}
	}
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(writeArchive(writer, size)) }()
	return name, client.Import(ctx, name, reader)
}

func writeArchive(w io.Writer, size int64) error {
	binary, err := os.Open(copier.Self)
	if err != nil {
		return err
	}
	defer binary.Close()
	archive := tar.NewWriter(w)
	if err := archive.WriteHeader(&tar.Header{Name: program, Mode: 0o755, Size: size}); err != nil {
		return err
	}
	if _, err := io.Copy(archive, binary); err != nil {
		return err
	}
	return archive.Close()
}
