package helper

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"

	"mothership/internal/workload/kube"
)

// IsPullable reports whether an image's name is a tag of a registry.
func IsPullable(image string) bool {
	return !strings.HasPrefix(image, "localhost/") && !strings.Contains(image, "@")
}

// Pull has a node get some images, and starts none of their programs. With refresh it asks the registry also for an image that is there.
// It returns each image's name with its digest, or "" for one that has come from no registry.
func (c Crew) Pull(ctx context.Context, images []string, refresh bool) (map[string]string, error) {
	defer c.Env.Log.Start("pull " + strings.Join(images, ", "))()
	policy := corev1.PullIfNotPresent
	if refresh {
		policy = corev1.PullAlways
	}
	var containers []kube.Object
	absent := []string{"/mothership-only-pulls"}
	for i, image := range images {
		containers = append(containers, kube.Object{"name": strconv.Itoa(i), "image": image, "imagePullPolicy": policy, "command": absent})
	}
	pod, err := c.run(ctx, "pull", kube.Object{}, kube.Object{"containers": containers}, func(pod corev1.Pod) bool {
		statuses := pod.Status.ContainerStatuses
		return len(statuses) == len(images) && !slices.ContainsFunc(statuses, func(s corev1.ContainerStatus) bool { return s.ImageID == "" })
	})
	if err != nil {
		return nil, err
	}
	digests := map[string]string{}
	for _, status := range pod.Status.ContainerStatuses {
		i, _ := strconv.Atoi(status.Name) // it is our own
		digests[images[i]] = pinOf(images[i], status.ImageID)
	}
	return digests, nil
}

// pinOf takes a node's id of an image only if it names the same repository, from which another node can then pull it.
func pinOf(image, id string) string {
	name, err := reference.ParseNormalizedNamed(image)
	if err != nil || !strings.HasPrefix(id, name.Name()+"@") {
		return ""
	}
	return id
}
