package topology

import (
	"fmt"
	"net"
	"strings"
	"testing"
)

func FuzzSubstitution(f *testing.F) {
	for _, seed := range []string{"", "$", "${", "${}", "$${a}", "$$${a}", "${a}${b", "${a:-${b}}", "a$$b${c}$", "${a}}{"} {
		f.Add(seed, "${again}")
	}
	f.Fuzz(func(t *testing.T, text, replacement string) {
		lookups := 0
		lookup := func(string) (string, error) { lookups++; return replacement, nil }
		if got, err := substitute(Escape(text), lookup); got != text || err != nil || lookups > 0 {
			t.Errorf("escaped, %q comes back as %q, %v", text, got, err)
		}
		if got, err := substitute(text, lookup); lookups > strings.Count(text, "${") || err == nil && len(got) > len(text)+lookups*len(replacement) {
			t.Errorf("%q gives %q after %d lookups", text, got, lookups)
		}
		if got, _ := substitute(Escape(text)+" ${v}", lookup); got != text+" "+replacement {
			t.Errorf("a replacement is substituted again: %q", got)
		}
		_, _ = new(scope).inner().text(text)
	})
}

func FuzzPorts(f *testing.F) {
	for _, seed := range [][2]string{
		{"80", "8080"}, {"53/UDP", "[::1]:53"}, {"22", " 22 "}, {"0", "1"}, {"1", "65536"}, {"80/", "1.2.3.4:0"}, {"080", "[::ffff:1.2.3.4]:1"},
		{"80/sctp", "1"}, {"+1", "-1"}, {"80", "[fe80::1%eth0]:80"}, {"80", ":80"},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, container, host string) {
		port, err := ParsePort(container, host)
		if err != nil {
			return
		}
		if port.Container == 0 || port.Host == 0 || port.Address != "" && net.ParseIP(port.Address) == nil || !port.Clashes(port) {
			t.Errorf("%q and %q give %+v", container, host, port)
		}
		hostSide, _, _ := strings.Cut(port.HostSide(), "/")
		if again, err := ParsePort(fmt.Sprint(port.Container, "/", port.Protocol), hostSide); again != port || err != nil {
			t.Errorf("%+v comes back as %+v, %v", port, again, err)
		}
	})
}
