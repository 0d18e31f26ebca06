package replica

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// This file finds which server a process on a card belongs to. What procfs does not show, as of
// another user's process or from inside a container, is no server's.

// processOwners gives the position of the server that each process on a card works for, by PID.
func (n Node) processOwners(servers []Server) map[int]int {
	var pids []int
	for _, state := range n.States {
		for _, p := range state.Processes {
			pids = append(pids, p.PID)
		}
	}
	fs, err := procfs.NewFS(cmp.Or(n.Proc, procfs.DefaultMountPoint))
	if err != nil || len(pids) == 0 {
		return nil
	}
	listeners := listenersOf(fs, servers)
	owners := map[int]int{}
	for _, pid := range pids {
		owner := podOwner(fs, pid, servers)
		if owner < 0 {
			owner = portOwner(fs, pid, listeners)
		}
		if owner >= 0 {
			owners[pid] = owner
		}
	}
	return owners
}

// listenersOf gives the position of the server behind each socket, as a file descriptor names it.
func listenersOf(fs procfs.FS, servers []Server) map[string]int {
	const listening = 0x0A // TCP_LISTEN
	if !slices.ContainsFunc(servers, func(s Server) bool { return s.Local }) {
		return nil
	}
	// A host may lack either kind.
	v4, _ := fs.NetTCP()  //nolint:staticcheck // netlink is quicker, but another module, and this is seldom called
	v6, _ := fs.NetTCP6() //nolint:staticcheck // likewise
	listeners := map[string]int{}
	for _, socket := range slices.Concat(v4, v6) {
		if socket.St != listening {
			continue
		}
		owner := slices.IndexFunc(servers, func(s Server) bool { return s.Local && s.isAt(socket.LocalAddr, socket.LocalPort) })
		if owner >= 0 {
			listeners[fmt.Sprintf("socket:[%d]", socket.Inode)] = owner
		}
	}
	return listeners
}

// isAt reports whether a listener of this machine would take the server's connections.
func (s Spec) isAt(address net.IP, port uint64) bool {
	u, _ := url.Parse(s.URL) // Parse has checked it
	usual := map[string]string{"http": "80", "https": "443"}
	if cmp.Or(u.Port(), usual[u.Scheme]) != strconv.FormatUint(port, 10) {
		return false
	}
	own := net.ParseIP(u.Hostname())
	return own == nil || address.IsUnspecified() || address.Equal(own)
}

// podOwner goes by the control group, whose path has the pod's UID. systemd writes its dashes as _.
func podOwner(fs procfs.FS, pid int, servers []Server) int {
	process, err := fs.Proc(pid)
	if err != nil {
		return -1
	}
	groups, _ := process.Cgroups() // it may have ended
	return slices.IndexFunc(servers, func(s Server) bool {
		return s.PodUID != "" && slices.ContainsFunc(groups, func(g procfs.Cgroup) bool {
			return strings.Contains(strings.ReplaceAll(g.Path, "_", "-"), s.PodUID)
		})
	})
}

// portOwner goes by the nearest of a process and its ancestors that listens for a server, as an
// engine's workers are children of its front end.
func portOwner(fs procfs.FS, pid int, listeners map[string]int) int {
	const deepest = 64
	for depth := 0; pid > 0 && depth < deepest && len(listeners) > 0; depth++ {
		process, err := fs.Proc(pid)
		if err != nil {
			return -1
		}
		files, _ := process.FileDescriptorTargets() // those of another user are hidden
		for _, file := range files {
			if owner, listens := listeners[file]; listens {
				return owner
			}
		}
		stat, err := process.Stat()
		if err != nil {
			return -1
		}
		pid = stat.PPID
	}
	return -1
}
