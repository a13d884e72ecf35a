// Package faults kills commands, fills their disk and feeds them bad input, and checks that nothing is lost.
package faults

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"mothership/tests/harness"
)

// A command is stopped at exact points without any hook in the product: a seccomp filter makes it, and all that it starts,
// ask the test before each system call that changes a file. This needs no root.

const wrapperVariable = "FAULTS_WRAPPER"

func TestMain(m *testing.M) {
	if os.Getenv(wrapperVariable) != "" {
		fmt.Fprintln(os.Stderr, wrap(os.Args[1:]))
		os.Exit(99)
	}
	os.Exit(m.Run())
}

// watched maps system calls to their name, and to the argument that holds a path. Without one, the first is an open file.
var watched = map[int32]struct {
	name string
	path int
}{
	unix.SYS_WRITE: {"write", 0}, unix.SYS_MKDIRAT: {"mkdir", 1}, unix.SYS_SYMLINKAT: {"symlink", 2},
	unix.SYS_RENAMEAT: {"rename", 3}, unix.SYS_RENAMEAT2: {"rename", 3}, unix.SYS_UNLINKAT: {"remove", 1},
}

// wrap becomes the command, after it has sent the filter's listener over file 3. That file stays open in every descendant.
func wrap(argv []string) error {
	runtime.LockOSThread()
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}}
	for number := range watched {
		filter = append(filter,
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: uint32(number), Jf: 1},
			unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF})
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	if err := errors.Join(os.Unsetenv(wrapperVariable), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)); err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return errno
	}
	if err := unix.Sendmsg(3, []byte{0}, unix.UnixRights(int(listener)), nil, 0); err != nil {
		return err
	}
	return syscall.Exec(argv[0], argv, os.Environ())
}

// The kernel's seccomp_notif and seccomp_notif_resp.
type (
	question struct {
		id       uint64
		pid, _   uint32
		number   int32
		_        uint32
		_        uint64
		argument [6]uint64
	}
	answer struct {
		id    uint64
		_     int64
		errno int32
		flags uint32
	}
)

// A change is a system call that is about to change a file, whose path is relative to the site.
type change struct{ call, path string }

func (c change) String() string { return c.call + " " + c.path }

func (q question) change(s *harness.Site) change {
	call := watched[q.number]
	path, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", q.pid, q.argument[0]))
	if call.path != 0 {
		text := make([]byte, 512)
		if memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", q.pid)); err == nil {
			_, _ = memory.ReadAt(text, int64(q.argument[call.path]))
			_ = memory.Close()
		}
		text, _, _ = bytes.Cut(text, []byte{0})
		if path = string(text); !strings.HasPrefix(path, "/") {
			folder := fmt.Sprintf("/proc/%d/fd/%d", q.pid, q.argument[call.path-1])
			if int32(q.argument[call.path-1]) == unix.AT_FDCWD {
				folder = fmt.Sprintf("/proc/%d/cwd", q.pid)
			}
			folder, _ = os.Readlink(folder)
			path = folder + "/" + path
		}
	}
	return change{call.name, strings.TrimPrefix(path, s.Dir+"/")}
}

// supervise runs a command until it and all that it started have ended. decide is asked before each change to the config root,
// the checkout and bin_dir, and returns the error that the change gets, or 0.
func supervise(s *harness.Site, argv []string, decide func(cmd *exec.Cmd, c change) syscall.Errno) harness.Output {
	t := s.T
	self, err := os.Executable()
	harness.Must(t, err)
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	harness.Must(t, err)
	defer unix.Close(pair[0])
	var output bytes.Buffer
	cmd, theirs := s.Command(self, argv...), os.NewFile(uintptr(pair[1]), "socket")
	cmd.Env = append([]string{wrapperVariable + "=1"}, cmd.Env...)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = &output, &output, []*os.File{theirs}
	harness.Must(t, errors.Join(cmd.Start(), theirs.Close()))
	defer cmd.Process.Kill() //nolint:errcheck // it has ended, unless the test failed

	rights := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, err := unix.Recvmsg(pair[0], []byte{0}, rights, unix.MSG_CMSG_CLOEXEC)
	if harness.Must(t, err); size == 0 {
		_ = cmd.Wait()
		t.Skipf("skipped: this kernel lets no test watch its command's system calls: %s", &output)
	}
	messages, err := unix.ParseSocketControlMessage(rights)
	harness.Must(t, err)
	listener, err := unix.ParseUnixRights(&messages[0])
	harness.Must(t, err)
	defer unix.Close(listener[0])
	ioctl := func(request uintptr, value unsafe.Pointer) bool {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener[0]), request, uintptr(value))
		return errno == 0
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		ready := []unix.PollFd{{Fd: int32(listener[0]), Events: unix.POLLIN}, {Fd: int32(pair[0]), Events: unix.POLLIN}}
		if _, _ = unix.Poll(ready, 1000); ready[1].Revents != 0 {
			_ = cmd.Wait()
			return harness.Output{Stdout: output.String(), Status: cmd.ProcessState.ExitCode()}
		}
		var q question
		if ready[0].Revents&unix.POLLIN == 0 || !ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&q)) {
			continue
		}
		a, c := answer{id: q.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}, q.change(s)
		if folder, _, _ := strings.Cut(c.path, "/"); folder == "config" || folder == "modules" || folder == "home" {
			if errno := decide(cmd, c); errno != 0 {
				a.errno, a.flags = -int32(errno), 0
			}
		}
		ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&a)) // it fails if the process is gone
	}
	t.Fatalf("%s, or something that it started, still runs after a minute", argv)
	return harness.Output{}
}
