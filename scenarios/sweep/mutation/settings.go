package mutation

import (
	"fmt"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodemend/nodemend/fixers"
	"github.com/nodemend/nodemend/scenarios/sweep/inventory"
)

// hostSetting matches the settings that act on the kernel or the disk, which a container node shares with its host.
var hostSetting = regexp.MustCompile(`(?i)cgroup|swap|oomScore|eviction|imageGC|sysctl|kernel|conntrack`)

// replacement is a wrong value for a setting.
type replacement struct {
	operator, value string
	isLikelyToBreak bool
}

var (
	portPattern    = regexp.MustCompile(`:(\d{2,5})\b`)
	addressPattern = regexp.MustCompile(`\b\d+\.\d+\.\d+\.\d+\b`)
	wordPattern    = regexp.MustCompile(`[A-Za-z]{3,}`)
)

// misspell drops the second letter of the last word of text. It returns false if there is no word.
func misspell(text string) (string, bool) {
	words := wordPattern.FindAllStringIndex(text, -1)
	if len(words) == 0 {
		return "", false
	}
	index := words[len(words)-1][0] + 1
	return text[:index] + text[index+1:], true
}

// shiftAddress returns an unused address near the given one, so that traffic to it stays in the lab.
func shiftAddress(address netip.Addr) string {
	if address.IsLoopback() || address.IsUnspecified() {
		return "172.30.0.199"
	}
	octets := address.As4()
	octets[3] = 100 + (octets[3]+77)%100
	return netip.AddrFrom4(octets).String()
}

// listReplacements returns wrong values of the type that value has.
func listReplacements(name, value string) []replacement {
	if value == "true" || value == "false" {
		return []replacement{{"invert", strconv.FormatBool(value == "false"), false}, {"ill-type", "enabeld", true}}
	}
	if number, err := strconv.Atoi(value); err == nil {
		replacements := []replacement{{"ill-type", value + "x", true}}
		if strings.HasSuffix(strings.ToLower(name), "port") {
			replacements = append(replacements, replacement{"change-port", strconv.Itoa(number + 1000), name == "secure-port"})
		}
		return replacements
	}
	if _, err := time.ParseDuration(value); err == nil {
		return []replacement{{"ill-type", "5min", true}}
	}
	if prefix, err := netip.ParsePrefix(value); err == nil && prefix.Addr().Is4() {
		return []replacement{
			{"ill-type", prefix.Addr().String() + "/33", true},
			{"change-subnet", fmt.Sprintf("10.177.0.0/%d", prefix.Bits()), false},
		}
	}
	if address, err := netip.ParseAddr(addressPattern.FindString(value)); err == nil {
		return listAddressReplacements(value, address)
	}
	if strings.HasPrefix(strings.TrimPrefix(value, "unix://"), "/") {
		if name, isMisspelled := misspell(strings.TrimSuffix(value, path.Ext(value))); isMisspelled {
			return []replacement{{"change-path", name + path.Ext(value), path.Ext(value) != ""}}
		}
	}
	if misspelled, isMisspelled := misspell(value); isMisspelled {
		isEnumerated := slices.Contains([]string{"apiVersion", "kind", "image", "command", "type", "current-context"}, name) ||
			strings.HasSuffix(name, "mode") || strings.HasSuffix(name, "plugins") || strings.HasSuffix(name, "_type")
		return []replacement{{"misspell-value", misspelled, isEnumerated}}
	}
	return nil
}

func listAddressReplacements(value string, address netip.Addr) []replacement {
	replacements := []replacement{
		{"change-address", strings.Replace(value, address.String(), shiftAddress(address), 1), true},
	}
	match := portPattern.FindStringSubmatch(value)
	if match == nil {
		return append(replacements, replacement{"ill-type", strings.Replace(value, ".", "..", 1), true})
	}
	port, _ := strconv.Atoi(match[1])
	replacements = append(replacements,
		replacement{"change-port", strings.ReplaceAll(value, match[0], ":"+strconv.Itoa(port+1000)), true})
	if strings.Contains(value, "https://") {
		replacements = append(replacements, replacement{"change-scheme", strings.ReplaceAll(value, "https://", "http://"), true})
	}
	return replacements
}

var (
	sedPatternEscaper     = regexp.MustCompile(`[][\\.*^$|]`)
	sedReplacementEscaper = regexp.MustCompile(`[\\&|]`)
)

// formatSubstitution returns the command that replaces the first occurrence of oldText on a line.
func formatSubstitution(name string, line int, oldText, newText string) string {
	pattern := sedPatternEscaper.ReplaceAllStringFunc(oldText, func(character string) string {
		if character == "|" {
			return "[|]" // "\|" is an alternation
		}
		return `\` + character
	})
	return formatCommand("sed -i %s %s",
		fmt.Sprintf("%ds|%s|%s|", line, pattern, sedReplacementEscaper.ReplaceAllString(newText, `\$0`)), name)
}

// listNameTokens returns the spellings that identify a setting. A plain word, such as "name", does not.
func listNameTokens(kind Kind, setting inventory.Setting, name string) []string {
	isCompound := strings.ContainsAny(name, "-_") || strings.ToLower(name) != name
	switch {
	case kind == KindFlag && isCompound:
		return []string{"--" + name, "-" + name, name}
	case kind == KindFlag:
		return []string{"--" + name}
	case isCompound:
		return []string{name}
	}
	tokens := []string{`"` + name + `"`, `'` + name + `'`}
	if parent := strings.TrimSuffix(setting.Path, "."+setting.Name); parent != setting.Path {
		tokens = append(tokens, parent[strings.LastIndex(parent, ".")+1:]+"."+name)
	}
	return tokens
}

// matchSetting returns the identifier of a setting, which tokens may extend.
func matchSetting(kind Kind, setting inventory.Setting, tokens ...string) string {
	pattern := matchToken(append(listNameTokens(kind, setting, setting.Name), tokens...)...)
	if kind == KindField {
		// A field may follow its parents, as in "spec.containers.imagePullPolicy".
		pattern = strings.Replace(pattern, `[^\w.\n-]`, `[^\w\n-]`, 1)
	}
	return pattern
}

// listValueTokens returns the text that shows a new value: all of it, and the part that differs.
func listValueTokens(oldValue, newValue string) []string {
	if newValue == "true" || newValue == "false" {
		return nil
	}
	tokens := []string{newValue}
	split := func(value string) []string {
		return strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(",:/=", r) })
	}
	for _, part := range split(newValue) {
		if len(part) > 3 && part != "http" && !slices.Contains(split(oldValue), part) {
			tokens = append(tokens, part)
		}
	}
	return tokens
}

func listSettingMutations(file *inventory.File) []Mutation {
	var mutations []Mutation
	for _, flag := range file.Flags {
		mutations = append(mutations, mutateSetting(file, KindFlag, flag, "--"+flag.Name+" in "+file.Path)...)
	}
	for _, field := range file.Fields {
		target := fmt.Sprintf("%s in %s:%d", field.Path, file.Path, field.Line)
		mutations = append(mutations, mutateSetting(file, KindField, field, target)...)
	}
	return mutations
}

func mutateSetting(file *inventory.File, kind Kind, setting inventory.Setting, target string) []Mutation {
	if hostSetting.MatchString(setting.Name + " " + setting.Path) {
		return nil
	}
	// These fields have no effect, or one that takes minutes.
	isInert := strings.Contains(setting.Path, "Probe.") || strings.HasPrefix(setting.Path, "metadata.")
	var mutations []Mutation
	add := func(operator, command string, isLikelyToBreak bool, tokens ...string) {
		m := newFileMutation(file, kind, operator, target, command)
		m.Identifier, m.isLikelyToBreak = matchSetting(kind, setting, tokens...), isLikelyToBreak
		if setting.Name == "clusterDNS" {
			m.Components = append(m.Components, fixers.ComponentDNS) // the kubelet only passes it to pods
		}
		mutations = append(mutations, m)
	}
	text := setting.Prefix + setting.Value
	if name, isMisspelled := misspell(setting.Name); isMisspelled && strings.Contains(setting.Prefix, setting.Name) {
		newText := strings.Replace(text, setting.Name, name, 1)
		add("misspell-name", formatSubstitution(file.Path, setting.Line, text, newText), kind == KindFlag || setting.IsEncoded,
			listNameTokens(kind, setting, name)...)
	}
	isRequired := setting.IsEncoded || kind == KindFlag && strings.Contains(setting.Value, "/")
	if setting.IsAlone {
		add("remove", formatCommand("sed -i %s %s", fmt.Sprintf("%dd", setting.Line), file.Path), isRequired)
	} else if kind == KindFlag {
		add("remove", formatSubstitution(file.Path, setting.Line, text, ""), isRequired)
	}
	if setting.IsEncoded {
		add("truncate", formatCommand("sed -i -E %s %s", fmt.Sprintf("%ds/.{41}$//", setting.Line), file.Path), true)
		return mutations
	}
	for _, r := range listReplacements(setting.Name, setting.Value) {
		tokens := listValueTokens(setting.Value, r.value)
		isLikelyToBreak := r.isLikelyToBreak && (!isInert || r.operator == "ill-type" && setting.Name != "host")
		add(r.operator, formatSubstitution(file.Path, setting.Line, text, setting.Prefix+r.value), isLikelyToBreak, tokens...)
	}
	return mutations
}
