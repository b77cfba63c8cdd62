package host

import (
	_ "embed"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Query is a command that leaves the node unchanged. Only this file constructs
// one, so no other command can pass through [Commands].
type Query struct{ argv []string }

// GetArgv returns the program and its arguments.
func (q Query) GetArgv() []string { return slices.Clone(q.argv) }

func newQuery(argv ...string) Query { return Query{argv} }

// ShowUnit prints the given properties of a systemd unit as KEY=VALUE lines.
func ShowUnit(name string, properties ...string) Query {
	return newQuery("systemctl", "show", "--property="+strings.Join(properties, ","), "--", name)
}

// ShowUnitDependents prints the names of the units that start the unit name.
func ShowUnitDependents(name string) Query {
	return newQuery("systemctl", "show", "--value", "--property=WantedBy,RequiredBy,UpheldBy,BoundBy", "--", name)
}

// ListActiveSwapUnits prints one line for each active swap unit.
func ListActiveSwapUnits() Query {
	return newQuery("systemctl", "list-units", "--type=swap", "--state=active", "--plain", "--no-legend")
}

var journalctl = []string{"journalctl", "--boot", "--quiet", "--no-pager", "--output=cat"}

// ReadJournal prints the last 200 messages of this boot for a match such as _PID=1.
func ReadJournal(match string) Query {
	return Query{slices.Concat(journalctl, []string{"--lines=200", "--", match})}
}

// ReadUnitJournal prints the last 400 entries of this boot by and about a unit, each as a line of JSON.
func ReadUnitJournal(unit string) Query {
	return newQuery("journalctl", "--boot", "--quiet", "--no-pager", "--all", "--output=json",
		"--output-fields=MESSAGE,SYSLOG_IDENTIFIER,UNIT", "--lines=400", "--unit="+unit)
}

// SearchJournal prints the last message of this boot for match that contains pattern.
func SearchJournal(match, pattern string) Query {
	return Query{slices.Concat(journalctl, []string{"--lines=1", "--grep=" + pattern, "--", match})}
}

// ReadSudoJournal prints the last 2000 messages of sudo in this boot. It matches by
// executable, because any user can log under sudo's name.
func ReadSudoJournal() Query {
	return Query{slices.Concat(journalctl, []string{
		"--lines=2000", "--", "_EXE=/usr/bin/sudo", "_EXE=/usr/bin/sudo-rs", "_EXE=/usr/lib/cargo/bin/sudo",
	})}
}

// ShowVersion prints the version of program.
func ShowVersion(program string) Query {
	if program == "kubeadm" {
		return newQuery(program, "version", "--output=short")
	}
	return newQuery(program, "--version")
}

// ListKubeadmImages prints the images that kubeadm pulls for a release from repository.
func ListKubeadmImages(release, repository string) Query {
	return newQuery("kubeadm", "config", "images", "list", "--kubernetes-version="+release, "--image-repository="+repository)
}

// DumpContainerdConfig has containerd parse the configuration at path.
func DumpContainerdConfig(path string) Query {
	return newQuery("containerd", "--config", path, "config", "dump")
}

// ShowDockerCgroupDriver prints the cgroup driver of the running Docker daemon.
func ShowDockerCgroupDriver() Query { return newQuery("docker", "info", "--format={{.CgroupDriver}}") }

// LookupUser prints the passwd entry for a user name or id.
func LookupUser(key string) Query { return newQuery("getent", "passwd", "--", key) }

// ShowClockSynchronization prints "yes" if a time service has synchronized the clock.
func ShowClockSynchronization() Query {
	return newQuery("timedatectl", "show", "--property=NTPSynchronized", "--value")
}

// SaveIPTables prints the filter table of one address family, with counters.
func SaveIPTables(ipv6 bool) Query {
	program := "iptables-save"
	if ipv6 {
		program = "ip6tables-save"
	}
	return newQuery(program, "--counters", "--table", "filter")
}

// ListNATChain prints the rules of one chain of iptables' nat table.
func ListNATChain(ipv6 bool, chain string) Query {
	program := "iptables"
	if ipv6 {
		program = "ip6tables"
	}
	return newQuery(program, "--wait", "1", "--table", "nat", "--list-rules", chain)
}

// ListMatchingRoutes prints the routes of all tables whose prefix contains address.
func ListMatchingRoutes(address netip.Addr) Query {
	family := "-4"
	if address.Is6() {
		family = "-6"
	}
	return newQuery("ip", family, "route", "show", "table", "all", "match", address.String())
}

// ListNFTables prints the nftables tables as JSON.
func ListNFTables() Query { return newQuery("nft", "-j", "list", "tables") }

// ListNFTable prints one nftables table as JSON.
func ListNFTable(family, name string) Query {
	return newQuery("nft", "-j", "list", "table", family, name)
}

// NonexistentConfigFlag names a kubelet config file that cannot exist.
const NonexistentConfigFlag = "--config=/dev/null/none"

// ValidateKubeletFlags has the kubelet at binary parse flags. It validates them
// before it opens its config file, and exits there.
func ValidateKubeletFlags(binary string, flags []string) Query {
	return Query{slices.Concat([]string{binary}, flags, []string{NonexistentConfigFlag})}
}

//go:embed try_overlay_mount.sh
var tryOverlayMountScript string

// OverlayRejectedExitCode is the exit code of [TryOverlayMount] if the kernel rejects the mount.
const OverlayRejectedExitCode = 3

// TryOverlayMount mounts an overlay on a temporary directory below root, in a
// private copy of the mount namespace of process pid, and removes both again.
func TryOverlayMount(pid int, enterUserNamespace bool, root string) Query {
	argv := []string{"nsenter", "--target", strconv.Itoa(pid), "--mount"}
	if enterUserNamespace {
		argv = append(argv, "--user")
	}
	return Query{append(argv, "unshare", "--mount", "sh", "-c", tryOverlayMountScript, "sh", root)}
}
