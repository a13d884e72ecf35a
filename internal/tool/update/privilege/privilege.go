// Package privilege lets a step that starts as root do its work as the site's user, and be root only where it says so.
//
// The config root and the checkouts belong to that user, so root must neither follow their links nor run their programs.
// A child that starts while the rights are lowered has no way back to root. The rights are those of the whole process.
package privilege

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

type identity struct {
	uid, gid int
	groups   []int
}

// lowered is who the process is between Lower and Raise, or nil.
var lowered *identity

// Lower makes root the site's user: the unit's, or outside a unit the owner of the config root. Anyone else stays as they are.
func Lower(configDir string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	account, err := siteUser(configDir)
	if err != nil || account.Uid == "0" {
		return err
	}
	groups, err := account.GroupIds()
	if err != nil {
		return err
	}
	lowered = &identity{uid: number(account.Uid), gid: number(account.Gid)}
	for _, group := range groups {
		lowered.groups = append(lowered.groups, number(group))
	}
	return errors.Join(lowered.assume(), os.Setenv("HOME", account.HomeDir))
}

func siteUser(configDir string) (*user.User, error) {
	if name := os.Getenv("USER"); name != "" && name != "root" {
		return user.Lookup(name)
	}
	var stat syscall.Stat_t
	if syscall.Lstat(configDir, &stat) != nil || stat.Uid == 0 {
		return &user.User{Uid: "0"}, nil
	}
	return user.LookupId(fmt.Sprint(stat.Uid))
}

func number(id string) int {
	n, _ := strconv.Atoi(id) // always a number on Linux
	return n
}

// assume keeps root as the saved id, which a program that is started does not inherit.
func (who identity) assume() error {
	return errors.Join(syscall.Setgroups(who.groups), syscall.Setresgid(who.gid, who.gid, 0), syscall.Setresuid(who.uid, who.uid, 0))
}

// Raise undoes Lower until the function that it returns is called.
func Raise() (lower func()) {
	who := lowered
	if who == nil {
		return func() {}
	}
	lowered = nil
	must(errors.Join(syscall.Setresuid(0, 0, 0), identity{}.assume()))
	return func() {
		lowered = who
		must(who.assume())
	}
}

// must ends a process that does not know whose rights it has.
func must(err error) {
	if err != nil {
		panic(fmt.Errorf("change the user: %w", err))
	}
}
