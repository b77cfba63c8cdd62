package mutation

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nodemend/nodemend/fixers"
	"github.com/nodemend/nodemend/scenarios/sweep/inventory"
)

// An error of any client has the port or the address, so these words must be on the same line.
const (
	firewallWords = `\b(drop|reject)(s|ed|ped)?\b`
	conflictWords = `\b(in use|socat)\b`
)

func listNetworkMutations(things *inventory.Inventory) []Mutation {
	var mutations []Mutation
	for _, endpoint := range things.Endpoints {
		mutations = slices.Concat(mutations, listPortConflicts(endpoint), listPortRules(endpoint))
	}
	for _, chain := range things.Chains {
		mutations = append(mutations, listChainMutations(chain)...)
	}
	for _, route := range things.Routes {
		mutations = append(mutations, listRouteMutations(route)...)
	}
	return mutations
}

// listPortConflicts starts another server on the port while its listener is stopped.
func listPortConflicts(endpoint inventory.Endpoint) []Mutation {
	if endpoint.Listener == nil {
		return nil
	}
	var mutations []Mutation
	port := strconv.Itoa(endpoint.Port)
	for _, operator := range []struct{ name, peer string }{
		{"occupy", "OPEN:/dev/null"}, {"occupy-and-hang", "'EXEC:sleep 60'"},
	} {
		m := Mutation{
			Kind: KindPort, Operator: operator.name, Target: "tcp/" + port, Components: endpoint.Ends,
			Identifier: matchBoth(port, conflictWords), undo: []string{"systemctl stop site-agent"},
			change: []string{
				fmt.Sprintf("systemd-run --unit site-agent socat TCP-LISTEN:%s,fork,reuseaddr %s", port, operator.peer),
				fmt.Sprintf("until ss -Hltnp sport = :%s | grep socat; do sleep 0.2; done", port),
			},
			// kube-proxy continues without its health and metrics ports.
			isLikelyToBreak: endpoint.Listener.Component != fixers.ComponentServices,
		}
		m.restartOwners([]inventory.Owner{*endpoint.Listener}, true)
		mutations = append(mutations, m)
	}
	return mutations
}

// listRules returns the mutations that insert a rule with the given matches first in a chain.
func listRules(template Mutation, chain, matches string) []Mutation {
	var mutations []Mutation
	for _, verdict := range []string{"DROP", "REJECT"} {
		m, rule := template, formatCommand("%s ", chain)+matches+"-j "+verdict
		m.Kind, m.Operator = KindFirewall, strings.ToLower(verdict)
		m.change, m.undo = []string{"iptables -I " + rule}, []string{"iptables -D " + rule}
		mutations = append(mutations, m)
	}
	return mutations
}

func listPortRules(endpoint inventory.Endpoint) []Mutation {
	port := strconv.Itoa(endpoint.Port)
	return listRules(Mutation{
		Target: fmt.Sprintf("%s/%s in %s", endpoint.Protocol, port, endpoint.Chain), Components: endpoint.Ends,
		Identifier: matchBoth(port, firewallWords), isLikelyToBreak: endpoint.IsEssential,
	}, endpoint.Chain, fmt.Sprintf("-p %s --dport %s ", endpoint.Protocol, port))
}

func listChainMutations(chain inventory.Chain) []Mutation {
	m := Mutation{
		Kind: KindFirewall, Target: "chain " + chain.Name + " of " + chain.Table, Components: chain.Ends,
		Identifier: matchBoth(chain.Name, firewallWords), isLikelyToBreak: chain.IsBuiltIn,
	}
	if chain.Table != "filter" {
		if chain.RuleCount == 0 {
			return nil
		}
		m.Operator, m.Identifier, m.isLikelyToBreak = "flush", matchToken(chain.Name), chain.RuleCount > 3
		m.change = []string{formatCommand("iptables -t %s -F %s", chain.Table, chain.Name)}
		// A new kube-proxy writes all of its rules.
		m.undo = []string{"crictl ps --quiet --name '^kube-proxy$' | xargs -r crictl stop"}
		return []Mutation{m}
	}
	mutations := listRules(m, chain.Name, "")
	if chain.IsBuiltIn {
		m.Operator = "drop-by-policy"
		m.change = []string{formatCommand("iptables -P %s DROP", chain.Name)}
		m.undo = []string{formatCommand("iptables -P %s ACCEPT", chain.Name)}
		mutations = append(mutations, m)
	}
	return mutations
}

func listRouteMutations(route inventory.Route) []Mutation {
	m := Mutation{
		Kind: KindRoute, Operator: "delete", Target: route.Destination, Components: route.Ends,
		Identifier: matchBoth(route.Destination, `\broutes?\b`), isLikelyToBreak: route.IsPodRoute,
		change: []string{formatCommand("ip route delete %s", route.Destination)},
		undo:   []string{"ip route replace " + route.Specification},
	}
	if route.Destination == "default" {
		m.Identifier = `(?i:default (route|gateway))|(blackhole|unreachable|prohibit) default`
	}
	mutations := []Mutation{m}
	for _, routeType := range []string{"blackhole", "unreachable", "prohibit"} {
		m.Operator, m.change = routeType, []string{formatCommand("ip route replace %s %s", routeType, route.Destination)}
		if route.Destination != "default" {
			m.isLikelyToBreak = true
			m.Identifier = matchBoth(route.Destination, `\b(routes?|`+routeType+`)\b`)
		}
		mutations = append(mutations, m)
	}
	return mutations
}
