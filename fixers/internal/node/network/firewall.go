package network

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/firewall"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/node"
)

// ignoredTable matches the nftables tables of Kubernetes, which can be huge, and those
// that iptables keeps there and does not filter in.
var ignoredTable = regexp.MustCompile(`^(?:kube|calico|cilium|flannel|cni|nat$|mangle$|raw$)`)

// unsupportedByKernel matches the errors of a firewall tool on a kernel without that firewall.
var unsupportedByKernel = regexp.MustCompile(`(?i)not supported|does not exist|can(?:no|')t initialize|no such file`)

// GetFirewallTables returns the tables that can drop packets of the address family of address.
func GetFirewallTables(n *node.Node, address netip.Addr) ([]*firewall.Table, error) {
	if address.Is6() {
		return getFirewallTables(n, "ip6")
	}
	return getFirewallTables(n, "ip")
}

var getFirewallTables = node.MemoizeByName(readFirewallTables)

// readFirewallTables takes an address family as nftables names it.
func readFirewallTables(ctx context.Context, n *node.Node, family string) ([]*firewall.Table, error) {
	saved, err := queryFirewall(ctx, n, host.SaveIPTables(family == "ip6"))
	if err != nil {
		return nil, err
	}
	iptables := firewall.ParseIPTables(saved)
	isFilterCovered := strings.Contains(saved, "(nf_tables)") && iptables.HasChain("INPUT")

	tables := []*firewall.Table{iptables}
	listed, err := queryNFTables(ctx, n, host.ListNFTables())
	if err != nil {
		return nil, err
	}
	for _, table := range listed {
		isDuplicate := isFilterCovered && table.Family == family && table.Name == "filter"
		if isDuplicate || ignoredTable.MatchString(table.Name) || table.Family != "inet" && table.Family != family {
			continue
		}
		parsed, err := queryNFTables(ctx, n, host.ListNFTable(table.Family, table.Name))
		if err != nil {
			return nil, err
		}
		tables = append(tables, parsed...)
	}
	return slices.DeleteFunc(tables, func(table *firewall.Table) bool { return !table.HasDropRules() }), nil
}

func queryNFTables(ctx context.Context, n *node.Node, query host.Query) ([]*firewall.Table, error) {
	output, err := queryFirewall(ctx, n, query)
	if output == "" {
		return nil, err
	}
	return firewall.ParseNFTablesJSON([]byte(output))
}

// queryFirewall returns "" if the node or its kernel does not have that firewall.
func queryFirewall(ctx context.Context, n *node.Node, query host.Query) (string, error) {
	output, err := n.Query(ctx, query)
	failure, hasRun := errors.AsType[*host.CommandError](err)
	switch {
	case err == nil:
		return output, nil
	case errors.Is(err, host.ErrProgramNotFound):
		return "", nil
	case !n.IsRoot():
		return "", fmt.Errorf("read the firewall's rules: %w", fs.ErrPermission)
	case hasRun && unsupportedByKernel.MatchString(failure.Stderr):
		return "", nil
	}
	return "", err
}

// FindBlockingRule returns the first rule in tables that certainly drops packet, or nil.
func FindBlockingRule(tables []*firewall.Table, packet firewall.Packet) *firewall.BlockingRule {
	for _, table := range tables {
		if rule := table.FindBlockingRule(packet); rule != nil {
			return rule
		}
	}
	return nil
}
