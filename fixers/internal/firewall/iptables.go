package firewall

import (
	"strings"

	"github.com/kballard/go-shellquote"
)

var iptablesFields = map[string]field{
	"-p": protocol, "-s": source, "--src-range": source, "-d": destination, "--dst-range": destination,
	"--dport": port, "--dports": port, "-i": link, "-o": outputLink, "--state": state, "--ctstate": state,
}

// ParseIPTables reads what `iptables-save --counters --table filter` prints.
func ParseIPTables(text string) *Table {
	t := &Table{}
	for line := range strings.Lines(text) {
		words, splitErr := shellquote.Split(line)
		if splitErr != nil {
			words = strings.Fields(line)
		}
		switch {
		case len(words) > 1 && strings.HasPrefix(words[0], ":"):
			hook := map[string]Hook{":INPUT": Input, ":OUTPUT": Output, ":FORWARD": Forward}[words[0]]
			t.addChain(&chain{name: words[0][1:], hook: hook, hasDropPolicy: words[1] == "DROP"})
		case len(words) > 2 && words[1] == "-A" && t.HasChain(words[2]):
			r := parseIPTablesRule(words[3:])
			if splitErr != nil {
				r = rule{verdict: undecided}
			}
			_, r.text, _ = strings.Cut(strings.TrimSpace(line), " ")
			r.chainName, r.hasZeroCounter = words[2], words[0] == "[0:0]"
			c := t.getChain(words[2])
			c.rules = append(c.rules, r)
		}
	}
	return t
}

func parseIPTablesRule(words []string) rule {
	var r rule
	for i := 0; i < len(words); i++ {
		value := ""
		if i+1 < len(words) {
			value = words[i+1]
		}
		switch option := words[i]; {
		case option == "-j", option == "-g":
			known := map[string]verdict{"ACCEPT": accept, "NFQUEUE": undecided, "DROP": drop, "REJECT": drop, "RETURN": returnToCaller}
			if r.verdict = known[value]; r.verdict == continueChain {
				r.verdict, r.target = map[string]verdict{"-j": jump, "-g": goTo}[option], value
			}
			return r
		case option == "--comment", option == "-m":
			i++
		case option == "--mark" && value == "0x4000/0x4000":
			r.matches = append(r.matches, match{masqueradeMark, []string{value}, i > 0 && words[i-1] == "!"})
		case option == "--tcp-flags" && i+2 < len(words):
			// The first packet has SYN alone.
			expectedFlags := "NONE"
			if strings.Contains(value, "SYN") {
				expectedFlags = "SYN"
			}
			matched := words[i+2] == expectedFlags
			r.matches = append(r.matches, match{protocol, []string{"tcp"}, matched == (i > 0 && words[i-1] == "!")})
		case strings.HasPrefix(option, "-"):
			r.matches = append(r.matches, match{iptablesFields[option], strings.Split(value, ","), i > 0 && words[i-1] == "!"})
		}
	}
	return r
}
