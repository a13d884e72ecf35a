package api

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"

	"mothership/internal/files"
	"mothership/internal/workload/kube"
)

// Pods lists the pods of an inventory by the name of their workload, the oldest first.
func (all Inventory) Pods() map[string][]corev1.Pod {
	pods := map[string][]corev1.Pod{}
	for _, object := range all.Sorted() {
		if name := object.Labels[kube.NameLabel]; object.Kind == Pod {
			pods[name] = append(pods[name], As[corev1.Pod](object.Raw))
		}
	}
	for _, list := range pods {
		slices.SortStableFunc(list, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	}
	return pods
}

// HasEnded reports whether no process of a pod runs, or ever will.
func HasEnded(pod corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// A LogQuery picks lines of a pod's output. Tail is their number, or -1 for all. Previous asks for the run before the latest restart.
type LogQuery struct {
	Tail             int
	Previous, Follow bool
}

// Log opens the output of a pod's only container.
func (c *Client) Log(ctx context.Context, pod string, query LogQuery) (io.ReadCloser, error) {
	request := c.at(c.rest.Get(), Pod, pod, "log").Param("previous", strconv.FormatBool(query.Previous)).Param("follow", strconv.FormatBool(query.Follow))
	if query.Tail >= 0 {
		request.Param("tailLines", strconv.Itoa(query.Tail))
	}
	return request.Stream(ctx)
}

// LastLines returns the end of a pod's output, or nothing if that cannot be read.
func (c *Client) LastLines(ctx context.Context, pod string, previous bool) []string {
	const lines = 20
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	log, err := c.Log(ctx, pod, LogQuery{Tail: lines, Previous: previous})
	if err != nil {
		return nil
	}
	defer log.Close()
	text, _ := io.ReadAll(log) // a part is better than nothing
	if text = bytes.TrimSpace(text); len(text) == 0 {
		return nil
	}
	return files.Lines(text)
}

// Streams are those of a process in a pod. One that is nil is not connected.
type Streams = remotecommand.StreamOptions

// Exec runs a command in a pod's only container. The error of a command that fails has the method ExitStatus.
func (c *Client) Exec(ctx context.Context, pod string, command []string, streams Streams) error {
	request := c.at(c.rest.Get(), Pod, pod, "exec")
	for _, word := range command {
		request.Param("command", word)
	}
	return c.stream(ctx, request, streams)
}

// Attach joins the streams of a pod's only container.
func (c *Client) Attach(ctx context.Context, pod string, streams Streams) error {
	return c.stream(ctx, c.at(c.rest.Get(), Pod, pod, "attach"), streams)
}

func (c *Client) stream(ctx context.Context, request *rest.Request, streams Streams) error {
	options := map[string]bool{"stdin": streams.Stdin != nil, "stdout": streams.Stdout != nil, "stderr": streams.Stderr != nil, "tty": streams.Tty}
	for name, wanted := range options {
		request.Param(name, strconv.FormatBool(wanted))
	}
	executor, err := remotecommand.NewWebSocketExecutor(c.config, http.MethodGet, request.URL().String())
	if err != nil {
		return err
	}
	return executor.StreamWithContext(ctx, streams)
}
