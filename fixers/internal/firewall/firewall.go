// Package firewall determines what a host's iptables or nftables rules do to the
// first packet of a connection. If the result depends on an expression that
// it cannot evaluate, the verdict is unknown.
package firewall

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Hook is a netfilter hook.
type Hook string

// The hooks of a host's own traffic, and of that of its pods.
const (
	Input   Hook = "input"
	Output  Hook = "output"
	Forward Hook = "forward"
)

// Packet opens a TCP connection, or is a UDP datagram.
type Packet struct {
	Hook Hook
	// Link is the one it arrives on or leaves by, or "" if that is not known.
	Link string
	// OutputLink is the one that a forwarded packet leaves by, or "".
	OutputLink  string
	IsUDP       bool
	Source      netip.Addr
	Destination netip.AddrPort
	// IsDNAT is set if it was sent to a Service's address.
	IsDNAT bool
}

// Table is a set of chains.
type Table struct {
	// Family and Name are nftables'. Both are empty for iptables' filter table.
	Family, Name string
	chains       []*chain
	chainByName  map[string]*chain
	// mayBeDormant is set if the table has a flag that is not recognized.
	mayBeDormant bool
}

type chain struct {
	name string
	// hook is empty for a chain that is only jumped to.
	hook          Hook
	hasDropPolicy bool
	rules         []rule
}

type verdict int

const (
	continueChain verdict = iota
	accept
	drop
	returnToCaller
	jump
	goTo
	// undecided is the verdict of a queue, or of a statement that is not understood.
	undecided
)

type rule struct {
	text, chainName string
	matches         []match
	verdict         verdict
	target          string
	// hasZeroCounter is set if the rule's counter is zero.
	hasZeroCounter bool
}

// BlockingRule is the rule, or the policy, that stops a packet.
type BlockingRule struct {
	Table *Table
	// Chain is the one on the hook, in which an exception belongs.
	Chain string
	// Rule is the text of the rule, and In the chain that holds it.
	Rule, RuleChain string
	// TargetsPort is set if the rule names the port, and may have stopped packets, and
	// the table lets no chosen source through to that port.
	TargetsPort bool
}

// Verdict is what a table does to a packet.
type Verdict int

// The results of [Table.Evaluate].
const (
	// Unknown: the result depends on an expression that cannot be evaluated.
	Unknown Verdict = iota
	Accepted
	Dropped
)

// FindBlockingRule returns the rule that certainly drops p, or nil.
func (t *Table) FindBlockingRule(p Packet) *BlockingRule {
	_, refusal := t.Evaluate(p)
	return refusal
}

// FindLikelyBlockingRule returns the rule that drops p unless an expression that cannot be
// evaluated accepts it first, or nil.
func (t *Table) FindLikelyBlockingRule(p Packet) *BlockingRule {
	if verdict, rule := t.Evaluate(p); verdict != Unknown {
		return rule
	}
	for _, c := range t.chains {
		if c.hook != p.Hook {
			continue
		}
		if r := t.evaluateChain(c, p, map[*chain]outcomes{}).dropRule; r != nil {
			return &BlockingRule{Table: t, Chain: c.name, Rule: r.text, RuleChain: r.chainName}
		}
	}
	return nil
}

// Evaluate returns the table's verdict on p and, if it is Dropped, the rule.
func (t *Table) Evaluate(p Packet) (Verdict, *BlockingRule) {
	if t.Family == "ip" && p.Source.Is6() || t.Family == "ip6" && p.Source.Is4() {
		return Accepted, nil
	}
	result, cache := Accepted, map[*chain]outcomes{}
	for _, c := range t.chains {
		if c.hook != p.Hook {
			continue
		}
		o := t.evaluateChain(c, p, cache)
		switch r := o.dropRule; {
		case o.mayAccept || o.mayReturn && !c.hasDropPolicy:
			if o.mayDrop || o.mayReturn && c.hasDropPolicy {
				result = Unknown
			}
		case t.mayBeDormant:
			result = Unknown
		case r != nil:
			return Dropped, &BlockingRule{t, c.name, r.text, r.chainName, !r.hasZeroCounter && r.specifiesPort(p) && !t.allowsSelectedSources(p)}
		default:
			return Dropped, &BlockingRule{t, c.name, "the policy of the chain " + c.name + " is to drop", c.name, false}
		}
	}
	return result, nil
}

// outcomes is the set of possible results of a chain for one packet.
type outcomes struct {
	mayAccept, mayDrop, mayReturn bool
	// dropRule drops the packet if no uncertain match applies. It is nil if the
	// chain then returns.
	dropRule *rule
}

// evaluateChain follows both branches of each uncertain match. cache holds the
// results for p, so that each chain is evaluated once.
func (t *Table) evaluateChain(c *chain, p Packet, cache map[*chain]outcomes) outcomes {
	if c == nil { // a target such as LOG
		return outcomes{mayReturn: true}
	}
	if o, found := cache[c]; found {
		return o
	}
	cache[c] = outcomes{mayAccept: true, mayDrop: true} // the result of a loop
	var o outcomes
	terminated := false
	for i := 0; i < len(c.rules) && !terminated; i++ {
		r := &c.rules[i]
		fit := r.matchPacket(p)
		if fit == noMatch || r.verdict == continueChain {
			continue
		}
		var next outcomes
		switch r.verdict {
		case accept:
			next.mayAccept = true
		case drop:
			next = outcomes{mayDrop: true, dropRule: r}
		case returnToCaller:
			next.mayReturn = true
		case jump, goTo:
			next = t.evaluateChain(t.getChain(r.target), p, cache)
		default:
			next = outcomes{mayAccept: true, mayDrop: true}
		}
		continues := r.verdict == jump && next.mayReturn
		o.mayAccept, o.mayDrop = o.mayAccept || next.mayAccept, o.mayDrop || next.mayDrop
		o.mayReturn = o.mayReturn || next.mayReturn && !continues
		if terminated = fit == certainMatch && !continues; terminated {
			o.dropRule = next.dropRule
		}
	}
	o.mayReturn = o.mayReturn || !terminated
	cache[c] = o
	return o
}

func (t *Table) addChain(c *chain) {
	if t.chainByName == nil {
		t.chainByName = map[string]*chain{}
	}
	t.chains, t.chainByName[c.name] = append(t.chains, c), c
}

func (t *Table) getChain(name string) *chain { return t.chainByName[name] }

// HasChain reports whether the table has a chain, which tells who manages it.
func (t *Table) HasChain(name string) bool { return t.getChain(name) != nil }

// HasDropRules reports whether the table may drop anything, apart from what kube-proxy
// and the kubelet have it drop.
func (t *Table) HasDropRules() bool {
	return slices.ContainsFunc(t.chains, func(c *chain) bool {
		return c.hook != "" && c.hasDropPolicy || slices.ContainsFunc(c.rules, func(r rule) bool {
			// Kubernetes writes no unconditional rule.
			isKubernetesRule := strings.HasPrefix(c.name, "KUBE-") && len(r.matches) > 0
			return !isKubernetesRule && (r.verdict == drop || r.verdict == undecided)
		})
	})
}

func (t *Table) allowsSelectedSources(p Packet) bool {
	return slices.ContainsFunc(t.chains, func(c *chain) bool {
		return slices.ContainsFunc(c.rules, func(r rule) bool {
			return r.verdict == accept && r.specifiesPort(p) && slices.ContainsFunc(r.matches, func(m match) bool {
				return m.field == source && m.evaluate(Packet{Source: getLoopbackAddress(p)}) == noMatch
			})
		})
	})
}

func getLoopbackAddress(p Packet) netip.Addr {
	if p.Source.Is6() {
		return netip.IPv6Loopback()
	}
	return netip.AddrFrom4([4]byte{127, 0, 0, 1})
}

func (r rule) specifiesPort(p Packet) bool {
	return slices.ContainsFunc(r.matches, func(m match) bool { return m.field == port && !m.negated && m.evaluate(p) == certainMatch })
}

type matchResult int

const (
	noMatch matchResult = iota
	uncertainMatch
	certainMatch
)

func (r rule) matchPacket(p Packet) matchResult {
	fit := certainMatch
	for _, m := range r.matches {
		fit = min(fit, m.evaluate(p))
	}
	return fit
}

type field int

const (
	unknown field = iota
	protocol
	source
	destination
	port
	link
	outputLink
	masqueradeMark
	state
	family
)

// match is true if a field has one of the values.
type match struct {
	field   field
	values  []string
	negated bool
}

func (m match) evaluate(p Packet) matchResult {
	if m.field == outputLink {
		m.field = link
		if p.Hook == Forward {
			p.Link = p.OutputLink
		}
	}
	if m.field == unknown || m.field == masqueradeMark && p.Hook != Forward || m.field == link && p.Link == "" || slices.ContainsFunc(m.values, isNamedSet) {
		return uncertainMatch
	}
	if slices.ContainsFunc(m.values, func(value string) bool { return m.field.matchValue(value, p) }) != m.negated {
		return certainMatch
	}
	return noMatch
}

func isNamedSet(value string) bool { return strings.HasPrefix(value, "@") }

func (f field) matchValue(value string, p Packet) bool {
	switch f {
	case protocol:
		if p.IsUDP {
			return value == "udp" || value == "17" || value == "all"
		}
		return value == "tcp" || value == "6" || value == "all"
	case masqueradeMark:
		return false // kube-proxy does not masquerade a pod's packets to other pods
	case source:
		return containsAddress(value, p.Source)
	case destination:
		return containsAddress(value, p.Destination.Addr())
	case port:
		first, last, isRange := strings.Cut(strings.Replace(value, ":", "-", 1), "-")
		low, _ := strconv.Atoi(first)
		high, _ := strconv.Atoi(last)
		return low == int(p.Destination.Port()) || isRange && low < int(p.Destination.Port()) && int(p.Destination.Port()) <= high
	case link:
		prefix := strings.TrimRight(value, "+*")
		return value == p.Link || prefix != value && strings.HasPrefix(p.Link, prefix)
	case state:
		return strings.EqualFold(value, "new") || strings.EqualFold(value, "dnat") && p.IsDNAT
	default:
		return (value == "ipv6") == p.Source.Is6()
	}
}

// containsAddress reports whether value, an address, a subnet or a range, contains address.
func containsAddress(value string, address netip.Addr) bool {
	if prefix, err := netip.ParsePrefix(value); err == nil {
		return prefix.Contains(address)
	}
	first, last, isRange := strings.Cut(value, "-")
	low, _ := netip.ParseAddr(first)
	high, _ := netip.ParseAddr(last)
	return low == address || isRange && low.Less(address) && !high.Less(address)
}
