package control

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"time"

	"mothership/internal/component/process"
	"mothership/internal/device/ssh"
	"mothership/internal/site"
	"mothership/internal/site/local"
)

// CopyToNode replaces a file on a node, with the user's own ssh and its known hosts. The file's path is the caller's constant.
func CopyToNode(ctx context.Context, env local.Env, node, file string, content []byte) error {
	if err := site.CheckName("node", node); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	script := fmt.Sprintf(`mkdir -p %s && cat >%[2]s.new && [ "$(wc -c <%[2]s.new)" -eq %d ] && mv %[2]s.new %[2]s`, path.Dir(file), file, len(content))
	argv := ssh.Node(node, script)
	return process.Run(ctx, env, process.Call{Path: argv[0], Args: argv[1:], Stdin: bytes.NewReader(content)})
}
