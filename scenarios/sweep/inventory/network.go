package inventory

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nodemend/nodemend/fixers"
)

// podComponents are the components whose traffic the node forwards.
var podComponents = []fixers.Component{fixers.ComponentCNI, fixers.ComponentServices, fixers.ComponentDNS}

// socket is a line of "ss -Htanp".
type socket struct {
	isListening         bool
	localPort, peerPort int
	process             string
}

var socketPattern = regexp.MustCompile(`(?m)^(LISTEN|ESTAB) +\d+ +\d+ +\S+:(\d+) +(\S+):(\d+|\*) +users:\(\("([^"]+)"`)

func parseSockets(output string) []socket {
	var sockets []socket
	for _, match := range socketPattern.FindAllStringSubmatch(output, -1) {
		localPort, _ := strconv.Atoi(match[2])
		peerPort, _ := strconv.Atoi(match[4]) // 0 for "*"
		sockets = append(sockets, socket{match[1] == "LISTEN", localPort, peerPort, match[5]})
	}
	return sockets
}

// networkState is the output of the commands that describe a node's network.
type networkState struct {
	sockets []socket
	// firstEphemeralPort is the lowest port that differs from one boot to the next.
	firstEphemeralPort int
	services           []service
	// links holds the interfaces of the pod network.
	links []link
	// owners holds the processes whose sockets count.
	owners []Owner
}

type service struct {
	Metadata struct{ Labels map[string]string }
	Spec     struct {
		Ports []struct {
			Port     int
			Protocol string
		}
	}
}

type link struct {
	Name string `json:"ifname"`
	Info struct {
		Kind string             `json:"info_kind"`
		Data struct{ Port int } `json:"info_data"`
	} `json:"linkinfo"`
}

func (d *discoverer) discoverNetwork(ctx context.Context, sockets []socket) {
	portRange := d.run(ctx, "cut -f 1 /proc/sys/net/ipv4/ip_local_port_range")
	routes := d.run(ctx, "ip -4 route")
	state := networkState{
		sockets:            sockets,
		firstEphemeralPort: decodeJSON[int](d, "the port range", portRange),
		links:              selectPodLinks(decodeJSON[[]link](d, "ip link", d.run(ctx, "ip -json -details link")), routes),
		services: decodeJSON[struct{ Items []service }](d, "the Services",
			d.runOn(ctx, d.controlPlane, Kubectl+" get services -A -o json")).Items,
		owners: []Owner{{Component: fixers.ComponentServices, Container: "kube-proxy"}},
	}
	for _, file := range d.listFiles() {
		state.owners = appendNew(state.owners, file.Owners...)
	}
	d.inventory.Endpoints = state.listEndpoints()
	var hostComponents []fixers.Component
	for _, endpoint := range d.inventory.Endpoints {
		if endpoint.IsEssential {
			hostComponents = appendNew(hostComponents, endpoint.Ends...)
		}
	}
	d.inventory.Routes = parseRoutes(routes, state.links, hostComponents)
	d.inventory.Chains = parseChains(d.run(ctx, "iptables-save"), hostComponents)
}

// selectPodLinks returns the bridges and tunnels, except that of the default route: a lab's own network is one too.
func selectPodLinks(links []link, routes string) []link {
	return slices.DeleteFunc(links, func(l link) bool {
		isUplink := regexp.MustCompile(`(?m)^default .*dev ` + regexp.QuoteMeta(l.Name) + `( |$)`).MatchString(routes)
		return isUplink || l.Info.Kind != "bridge" && l.Info.Kind != "vxlan"
	})
}

// findOwners returns the owners whose process has this name, which the kernel cuts to 15 bytes.
func (n networkState) findOwners(process string) []Owner {
	return slices.DeleteFunc(slices.Clone(n.owners), func(owner Owner) bool {
		return fmt.Sprintf("%.15s", owner.Unit+owner.Container) != process
	})
}

func (n networkState) listEndpoints() []Endpoint {
	var endpoints []Endpoint
	findPort := func(port int) int {
		return slices.IndexFunc(endpoints, func(endpoint Endpoint) bool { return endpoint.Port == port })
	}
	for _, s := range n.sockets {
		owners := n.findOwners(s.process)
		if !s.isListening || len(owners) == 0 || s.localPort >= n.firstEphemeralPort || findPort(s.localPort) >= 0 {
			continue
		}
		listener := owners[max(0, slices.IndexFunc(owners, func(o Owner) bool { return o.Component != fixers.ComponentNode }))]
		endpoints = append(endpoints, Endpoint{
			Protocol: "tcp", Port: s.localPort, Chain: "INPUT", Listener: &listener, Ends: []fixers.Component{listener.Component},
		})
	}
	for _, s := range n.sockets {
		owners := n.findOwners(s.process)
		if s.isListening || len(owners) == 0 || s.localPort < n.firstEphemeralPort || s.peerPort >= n.firstEphemeralPort ||
			n.isProbe(s) {
			continue
		}
		if findPort(s.peerPort) < 0 {
			// The only server on another node to which components stay connected.
			endpoints = append(endpoints, Endpoint{
				Protocol: "tcp", Port: s.peerPort, Chain: "OUTPUT", Ends: []fixers.Component{fixers.ComponentAPIServer},
			})
		}
		endpoint := &endpoints[findPort(s.peerPort)]
		endpoint.Ends, endpoint.IsEssential = appendNew(endpoint.Ends, ListComponents(owners)...), true
	}
	for i := range endpoints {
		slices.Sort(endpoints[i].Ends[1:])
	}
	slices.SortFunc(endpoints, func(a, b Endpoint) int { return cmp.Compare(a.Port, b.Port) })
	return append(endpoints, n.listPodEndpoints()...)
}

// isProbe reports whether s is one of the kubelet's short connections to a pod. It keeps only
// the one to the API server, to which other components are connected too.
func (n networkState) isProbe(s socket) bool {
	return s.process == "kubelet" && !slices.ContainsFunc(n.sockets, func(other socket) bool {
		return other.process != s.process && other.peerPort == s.peerPort
	})
}

// listPodEndpoints returns the UDP ports of the DNS Service and of the overlay network.
func (n networkState) listPodEndpoints() []Endpoint {
	var endpoints []Endpoint
	for _, service := range n.services {
		for _, port := range service.Spec.Ports {
			if service.Metadata.Labels["k8s-app"] == "kube-dns" && port.Protocol == "UDP" {
				endpoints = append(endpoints, Endpoint{
					Protocol: "udp", Port: port.Port, Chain: "FORWARD", IsEssential: true,
					Ends: []fixers.Component{fixers.ComponentDNS},
				})
			}
		}
	}
	for _, link := range n.links {
		if link.Info.Kind == "vxlan" && link.Info.Data.Port > 0 {
			endpoints = append(endpoints, Endpoint{
				Protocol: "udp", Port: link.Info.Data.Port, Chain: "INPUT", Ends: podComponents,
				IsEssential: n.isWorker(),
			})
		}
	}
	return endpoints
}

func (n networkState) isWorker() bool {
	return !slices.ContainsFunc(n.owners, func(owner Owner) bool { return owner.Component == fixers.ComponentAPIServer })
}

var routePattern = regexp.MustCompile(`^(\S+) (?:via \S+ )?dev (\S+)`)

// parseRoutes parses "ip route". hostComponents are those that use the node's own addresses.
func parseRoutes(output string, podLinks []link, hostComponents []fixers.Component) []Route {
	var routes []Route
	for _, line := range splitLines(output) {
		match := routePattern.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		if _, err := netip.ParsePrefix(match[1]); err != nil && match[1] != "default" {
			continue // the address of one pod, which differs in each lab
		}
		route := Route{
			Destination: match[1], Specification: strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(line), "linkdown")),
			Ends: appendNew(slices.Clone(hostComponents), podComponents...),
		}
		if slices.ContainsFunc(podLinks, func(l link) bool { return l.Name == match[2] }) {
			route.IsPodRoute, route.Ends = true, podComponents
		}
		routes = append(routes, route)
	}
	return routes
}

var jumpPattern = regexp.MustCompile(`^-A (?:INPUT|OUTPUT|FORWARD|PREROUTING|POSTROUTING) .*-j (KUBE-\S+)$`)

// parseChains parses "iptables-save".
func parseChains(output string, hostComponents []fixers.Component) []Chain {
	chains := []Chain{
		{Table: "filter", Name: "FORWARD", IsBuiltIn: true, Ends: podComponents},
		{Table: "filter", Name: "INPUT", IsBuiltIn: true, Ends: hostComponents},
		{Table: "filter", Name: "OUTPUT", IsBuiltIn: true, Ends: hostComponents},
	}
	for section := range strings.SplitSeq("\n"+output, "\n*") {
		table, _, _ := strings.Cut(section, "\n")
		var names []string
		for _, line := range splitLines(section) {
			if match := jumpPattern.FindStringSubmatch(line); match != nil {
				names = appendNew(names, match[1])
			}
		}
		for _, name := range names {
			chain := Chain{
				Table: table, Name: name, RuleCount: strings.Count(section, "\n-A "+name+" "),
				Ends: []fixers.Component{fixers.ComponentServices},
			}
			// A rule in the filter table affects all traffic of the built-in chains that jump to it.
			for _, builtIn := range chains[:3] {
				jump := regexp.MustCompile(`(?m)^-A ` + builtIn.Name + ` .*-j ` + regexp.QuoteMeta(name) + `$`)
				if table == builtIn.Table && jump.MatchString(section) {
					chain.Ends = appendNew(chain.Ends, builtIn.Ends...)
				}
			}
			chains = append(chains, chain)
		}
	}
	return chains
}
