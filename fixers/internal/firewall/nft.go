package firewall

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// nftObject is one element of nft's JSON output. At most one field is set.
type nftObject struct {
	Table, Chain, Rule, Set, Map *nftAttributes
}

type nftAttributes struct {
	Family, Table, Chain, Name, Hook, Policy, Comment string
	Flags                                             expression
	Expr, Elem                                        []expression
}

// nftTable is a table that is being parsed.
type nftTable struct {
	*Table
	// elements holds the named sets and maps whose content is static, by "@name".
	elements map[string][]expression
	// setValues caches the values of the named sets, which rules share.
	setValues map[string][]string
}

// ParseNFTablesJSON reads the output of `nft -j list ruleset` or `nft -j list
// table`, without --terse, which omits the elements of sets. It returns the
// tables of the families ip, ip6 and inet, except dormant ones.
func ParseNFTablesJSON(data []byte) ([]*Table, error) {
	var output struct{ Nftables []nftObject }
	if err := json.Unmarshal(data, &output); err != nil {
		return nil, fmt.Errorf("parse nft's JSON output: %w", err)
	}
	if output.Nftables == nil {
		return nil, errors.New(`parse nft's JSON output: it has no "nftables" array`)
	}
	var tables []*Table
	byName := map[[2]string]*nftTable{}
	for _, o := range output.Nftables {
		if o.Table == nil {
			continue
		}
		t := &nftTable{
			Table:    &Table{Family: o.Table.Family, Name: o.Table.Name},
			elements: map[string][]expression{}, setValues: map[string][]string{},
		}
		// nft 1.0.6 prints unrelated text for a table's only flag.
		t.mayBeDormant = !slices.Contains([]string{"", "dormant", "owner", "persist"}, o.Table.Flags.scalar)
		byName[[2]string{t.Family, t.Name}] = t
		if !o.Table.hasFlag("dormant") && slices.Contains([]string{"ip", "ip6", "inet"}, t.Family) {
			tables = append(tables, t.Table)
		}
	}
	// Rules are parsed last, because they refer to chains and sets.
	var rules []*nftAttributes
	for _, o := range output.Nftables {
		for _, a := range []*nftAttributes{o.Chain, o.Set, o.Map, o.Rule} {
			if a == nil {
				continue
			}
			switch t := byName[[2]string{a.Family, a.Table}]; {
			case t == nil:
				return nil, fmt.Errorf("parse nft's JSON output: table %s %s is not declared", a.Family, a.Table)
			case a == o.Chain:
				t.addChain(&chain{name: a.Name, hook: Hook(a.Hook), hasDropPolicy: a.Policy == "drop"})
			case a == o.Rule:
				rules = append(rules, a)
			case !a.hasFlag("dynamic") && !a.hasFlag("timeout"):
				t.elements["@"+a.Name] = a.Elem
			}
		}
	}
	for _, a := range rules {
		t := byName[[2]string{a.Family, a.Table}]
		c := t.getChain(a.Chain)
		if c == nil {
			return nil, fmt.Errorf("parse nft's JSON output: chain %s is not declared", a.Chain)
		}
		c.rules = append(c.rules, t.parseRule(a)...)
	}
	return tables, nil
}

func (a *nftAttributes) hasFlag(name string) bool {
	return slices.Contains(strings.Split(a.Flags.String(), ","), name)
}

// parseRule returns the rules that a is equivalent to: none if it has no
// verdict, and one for each entry of a verdict map.
func (t *nftTable) parseRule(a *nftAttributes) []rule {
	r := rule{text: formatRule(a), chainName: a.Chain}
	for _, statement := range a.Expr {
		switch kind, body := statement.unwrap(); kind {
		case "match":
			r.matches = append(r.matches, t.parseMatch(body.object["left"], body.object["op"].scalar, body.object["right"])...)
		case "counter":
			r.hasZeroCounter = body.object["packets"].scalar == "0"
		case "log", "notrack":
		case "limit", "quota", "meter", "ct count", "set":
			r.matches = append(r.matches, match{field: unknown})
		case "mangle":
			// A later match on a mark is unknown anyway, but not one on a header.
			if target, _ := body.object["key"].unwrap(); target != "meta" && target != "ct" {
				r.verdict = undecided
				return []rule{r}
			}
		case "vmap":
			return t.expandVerdictMap(r, body.object["key"], body.object["data"])
		default:
			if kind == "xt" && body.object["type"].scalar == "match" {
				r.matches = append(r.matches, match{field: unknown})
				continue
			}
			r.verdict, r.target = t.parseVerdict(statement)
			return []rule{r}
		}
	}
	return nil
}

func (t *nftTable) parseVerdict(statement expression) (verdict, string) {
	kind, body := statement.unwrap()
	target := body.object["target"].scalar
	switch {
	case kind == "accept":
		return accept, ""
	case kind == "drop", kind == "reject":
		return drop, ""
	case kind == "return":
		return returnToCaller, ""
	case kind == "continue":
		return continueChain, ""
	case kind == "jump" && t.HasChain(target):
		return jump, target
	case kind == "goto" && t.HasChain(target):
		return goTo, target
	}
	return undecided, ""
}

// expandVerdictMap returns a copy of r for each entry of the verdict map data.
func (t *nftTable) expandVerdictMap(r rule, key, data expression) []rule {
	entries, isKnown := t.elements[data.scalar]
	if kind, body := data.unwrap(); kind == "set" {
		entries, isKnown = body.list, true
	}
	if !isKnown || slices.ContainsFunc(entries, func(e expression) bool { return len(e.list) != 2 }) {
		r.verdict, r.matches = undecided, append(r.matches, listDependencies(key)...)
		return []rule{r}
	}
	var rules []rule
	for _, entry := range entries {
		expanded := r
		expanded.matches = slices.Concat(r.matches, t.parseMatch(key, "==", entry.list[0]))
		expanded.verdict, expanded.target = t.parseVerdict(entry.list[1])
		rules = append(rules, expanded)
	}
	return rules
}

var nftFields = map[string]field{
	"meta l4proto": protocol, "ip protocol": protocol, "ip6 nexthdr": protocol, "meta nfproto": family,
	"ip saddr": source, "ip6 saddr": source, "ip daddr": destination, "ip6 daddr": destination,
	"tcp dport": port, "udp dport": port, "th dport": port, "ct state": state, "ct status": state,
	"meta iif": link, "meta iifname": link, "meta oif": outputLink, "meta oifname": outputLink,
}

// parseMatch returns the matches for a comparison, which is an unknown match
// unless both operands and the operator are understood.
func (t *nftTable) parseMatch(left expression, operator string, right expression) []match {
	m := match{field: nftFields[left.String()], negated: operator == "!="}
	var isKnown bool
	m.values, isKnown = t.listValues(right)
	switch {
	case !isKnown:
		m.field = unknown
	case m.field == port && slices.ContainsFunc(m.values, func(v string) bool { return strings.Trim(v, "0123456789-") != "" }):
		m.field = unknown // a service name
	case operator == "==", operator == "!=", operator == "in":
	case m.field == port && len(m.values) == 1 && (operator == ">" || operator == "<="):
		m.values, m.negated = []string{"0-" + m.values[0]}, operator == ">"
	case m.field == port && len(m.values) == 1 && (operator == "<" || operator == ">="):
		m.values, m.negated = []string{m.values[0] + "-65535"}, operator == "<"
	default:
		m.field = unknown
	}
	return append(listDependencies(left), m)
}

// listDependencies returns the matches that nft adds for the headers that e
// reads: "udp dport" matches only UDP, and "ip saddr" only IPv4.
func listDependencies(e expression) []match {
	kind, body := e.unwrap()
	var matches []match
	switch header := body.object["protocol"].scalar; {
	case kind != "payload":
		for _, operand := range body.list {
			matches = append(matches, listDependencies(operand)...)
		}
	case header == "ip":
		matches = []match{{field: family, values: []string{"ipv4"}}}
	case header == "ip6":
		matches = []match{{field: family, values: []string{"ipv6"}}}
	case slices.Contains([]string{"tcp", "udp", "udplite", "icmp", "icmpv6", "igmp", "sctp", "dccp", "esp", "ah"}, header):
		matches = []match{{field: protocol, values: []string{header}}}
	}
	return matches
}

// listValues flattens a right operand into scalars, prefixes and ranges. It
// returns false for any other operand.
func (t *nftTable) listValues(e expression) ([]string, bool) {
	kind, body := e.unwrap()
	switch {
	case isNamedSet(e.scalar):
		elements, isKnown := t.elements[e.scalar]
		values, isCached := t.setValues[e.scalar]
		if !isKnown || isCached {
			return values, values != nil
		}
		t.setValues[e.scalar] = nil
		values, isKnown = t.listValues(expression{list: append([]expression{}, elements...)})
		t.setValues[e.scalar] = values
		return values, isKnown
	case kind == "set":
		return t.listValues(body)
	case kind == "elem":
		return t.listValues(body.object["val"])
	case kind == "prefix", kind == "range", e.scalar != "" && e.scalar != "*":
		return []string{e.String()}, true
	case e.list == nil:
		return nil, false
	}
	values := []string{}
	for _, element := range e.list {
		flattened, isKnown := t.listValues(element)
		if !isKnown {
			return nil, false
		}
		values = append(values, flattened...)
	}
	return values, true
}
