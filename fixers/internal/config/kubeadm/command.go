package kubeadm

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/nodemend/nodemend/fixers/internal/config/source"
)

// Action is a subcommand of kubeadm that sets a node up or upgrades it.
type Action string

// The actions.
const (
	ActionInit    Action = "init"
	ActionJoin    Action = "join"
	ActionUpgrade Action = "upgrade"
)

// Command is a parsed kubeadm command line. Unlike a [Config] it holds secrets.
type Command struct {
	// Source names the command in origins, as in "the command's --node-name".
	Source string
	Action Action
	// Arguments follow the action: the endpoint of a join, or "apply" and a version.
	Arguments []string
	// Flags holds each use of a flag, in order.
	Flags []Flag
}

// Flag is one use of a flag. Name has no leading dashes.
type Flag struct {
	Name, Value string
	// IsBare is set for a boolean flag that was given without a value.
	IsBare bool
}

// GetValue returns the value of the last use of the flag name, or "".
func (c *Command) GetValue(name string) string {
	for _, flag := range slices.Backward(c.Flags) {
		if flag.Name == name {
			return flag.Value
		}
	}
	return ""
}

// IsEnabled reports whether the boolean flag name is true.
func (c *Command) IsEnabled(name string) bool {
	isEnabled, _ := strconv.ParseBool(c.GetValue(name)) // ParseCommand has validated it
	return isEnabled
}

// ListItems returns the comma-separated items of every use of the flag name.
func (c *Command) ListItems(name string) []string {
	var items []string
	for _, flag := range c.Flags {
		if flag.Name == name && flag.Value != "" {
			items = append(items, strings.Split(flag.Value, ",")...)
		}
	}
	return items
}

// ListUnknownFlags returns the flags, with dashes, that no known release of kubeadm has.
func (c *Command) ListUnknownFlags() []string {
	var names []string
	for _, flag := range c.Flags {
		if _, isKnown := flagDefinitions[flag.Name]; !isKnown && !slices.Contains(names, "--"+flag.Name) {
			names = append(names, "--"+flag.Name)
		}
	}
	return names
}

// ChangesNode reports whether kubeadm would change the node that it runs on.
func (c *Command) ChangesNode() bool {
	isReadOnly := c.Action == ActionUpgrade && c.Arguments[0] == "plan"
	return !isReadOnly && !c.IsEnabled("dry-run") && !c.IsEnabled("help") && c.GetValue("rootfs") == ""
}

// AcceptsFlag reports whether kubeadm accepts the flag name in this command.
func (c *Command) AcceptsFlag(name string) bool {
	definition := flagDefinitions[name]
	return definition.appliesTo(c.Action) && (!definition.excludesConfig || c.GetValue(FlagConfig) == "")
}

// OmitFlags returns a copy of the command without the named flags.
func (c *Command) OmitFlags(names ...string) *Command {
	result := *c
	result.Flags = slices.DeleteFunc(slices.Clone(c.Flags), func(flag Flag) bool { return slices.Contains(names, flag.Name) })
	return &result
}

// WithFlag returns a copy of the command with --name=value last. That replaces the
// flag's other uses, unless it is a list.
func (c *Command) WithFlag(name, value string) *Command {
	result := c.OmitFlags()
	if !flagDefinitions[name].isList {
		result = c.OmitFlags(name)
	}
	result.Flags = append(result.Flags, Flag{Name: name, Value: value})
	return result
}

// ResolvePaths makes the values of --config and --patches absolute, relative to directory.
func (c *Command) ResolvePaths(directory string) {
	for index, flag := range c.Flags {
		if (flag.Name == FlagConfig || flag.Name == "patches") && flag.Value != "" && !path.IsAbs(flag.Value) {
			c.Flags[index].Value = path.Join(directory, flag.Value)
		}
	}
}

// FormatFlags returns the flags as shell words. A shell variable replaces each secret.
func (c *Command) FormatFlags() []string {
	var words []string
	for _, flag := range c.Flags {
		switch variable := flagDefinitions[flag.Name].secretVariable; {
		case variable != "":
			words = append(words, "--"+flag.Name+` "${`+variable+`:?}"`)
		case flag.IsBare:
			words = append(words, shellquote.Join("--"+flag.Name))
		default:
			words = append(words, shellquote.Join("--"+flag.Name+"="+flag.Value))
		}
	}
	return words
}

// String returns the command for a shell. A shell variable replaces each secret.
func (c *Command) String() string {
	program := shellquote.Join(append([]string{"kubeadm", string(c.Action)}, c.Arguments...)...)
	return strings.Join(append([]string{program}, c.FormatFlags()...), " ")
}

// ListSecretVariables returns NAME=VALUE for each shell variable that [Command.String] uses.
func (c *Command) ListSecretVariables() []string {
	var variables []string
	for _, flag := range c.Flags {
		if variable := flagDefinitions[flag.Name].secretVariable; variable != "" {
			variables = append(variables, variable+"="+flag.Value)
		}
	}
	return variables
}

// GetOrigin returns the origin of a setting that the flag name gives.
func (c *Command) GetOrigin(name string) source.Origin {
	return source.Origin{Path: c.Source + "'s --" + name}
}

// ApplyTo overrides the settings of config with the command's flags, as kubeadm does.
func (c *Command) ApplyTo(config *Config) {
	config.IgnorePreflightErrors = slices.Concat(config.IgnorePreflightErrors, c.ListItems(FlagIgnorePreflightErrors))
	if c.Action == ActionUpgrade {
		if len(c.Arguments) == 2 && c.Arguments[0] == "apply" {
			config.UpgradeVersion = c.Arguments[1]
		}
		return
	}
	config.Source, config.Join = cmp.Or(config.Source, c.Source), c.Action == ActionJoin
	for name, setting := range map[string]*source.Value[string]{
		FlagAdvertiseAddress: &config.AdvertiseAddress, FlagCRISocket: &config.CRISocket,
		FlagImageRepository: &config.ImageRepository, FlagKubernetesVersion: &config.KubernetesVersion,
		FlagNodeName: &config.NodeName, FlagPodNetworkCIDR: &config.PodSubnet,
		"cert-dir": &config.CertificatesDir, "control-plane-endpoint": &config.ControlPlaneEndpoint,
		"patches": &config.PatchesDirectory, "service-cidr": &config.ServiceSubnet, "service-dns-domain": &config.DNSDomain,
	} {
		// For an unspecified address, kubeadm uses that of the default route.
		if value := c.GetValue(name); value != "" && value != "0.0.0.0" && value != "::" {
			*setting = source.Value[string]{Value: value, Origin: c.GetOrigin(name)}
		}
	}
	if phases := c.ListItems(FlagSkipPhases); len(phases) > 0 {
		config.SkipPhases = phases
	}
	if names := c.ListItems("apiserver-cert-extra-sans"); len(names) > 0 {
		config.CertSANs, config.CertSANsOrigin = names, c.GetOrigin("apiserver-cert-extra-sans").String()
	}
	if join := c.GetJoin(); join != nil && join.Config == "" {
		config.JoinEndpoint = source.Value[string]{Value: join.Endpoint, Origin: source.Origin{Path: c.Source}}
		config.CACertHashes, config.JoinsControlPlane = join.CACertHashes, join.ControlPlane
	}
}
