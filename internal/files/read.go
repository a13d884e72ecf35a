// Package files is the one place that reads users' text, writes a file and takes a lock.
//
// A write is atomic and durable: after a crash or on a full disk, the file is the old one or the new one.
package files

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the size of the largest file that users may write.
const MaxSize = 8 << 20

// Read returns the bytes of a regular file that is within its limit.
func Read(path string) ([]byte, error) {
	// Without O_NONBLOCK, opening a named pipe would wait for ever.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s: not a regular file", path)
	case info.Size() > MaxSize:
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB", path, MaxSize>>20)
	}
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = data.ReadFrom(io.LimitReader(f, MaxSize))
	return data.Bytes(), err
}

// ReadText returns a file as UTF-8 without a byte order mark.
func ReadText(path string) ([]byte, error) {
	raw, err := Read(path)
	if err != nil {
		return nil, err
	}
	return Text(path, raw)
}

// Text is ReadText for bytes that were already read from path.
func Text(path string, raw []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("%s:%d: not UTF-8 text: save the file as UTF-8", path, number)
		}
	}
	return text, nil
}

// Lines splits a text at LF, CRLF and CR.
func Lines(text []byte) []string {
	return strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n")
}

// ReadJSON fills value from a file that the tools wrote. A missing file leaves value alone and is no error.
func ReadJSON(path string, value any) (found bool, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return false, fmt.Errorf("%s: %w", path, err)
	}
	return true, nil
}

// Exists reports whether path, with links followed, is there.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// ReadSecret returns a file that holds one value, without the line ending that editors add.
func ReadSecret(path string) (string, error) {
	text, err := ReadText(path)
	return string(bytes.TrimRight(text, "\r\n")), err
}

// Same reports whether two paths lead to one file that exists.
func Same(a, b string) bool {
	left, _ := os.Stat(a)
	right, _ := os.Stat(b)
	return os.SameFile(left, right)
}
