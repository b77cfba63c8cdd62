package fixers

import (
	"github.com/nodemend/nodemend/fixers/internal/config/kubeadm"
)

// KubeadmCommand describes a valid value of [Options.Command].
type KubeadmCommand struct {
	// Action is "init", "join" or "upgrade".
	Action string
	// Config is the value of --config, or "".
	Config string
	// ChangesNode is false for --help, --dry-run, --rootfs and upgrade plan.
	ChangesNode bool
	// Text is the command for a shell. Each token and certificate key is replaced by a
	// shell variable, as in the commands of a [Report].
	Text string
	// SecretVariables holds NAME=VALUE for each of those variables. Do not print it.
	SecretVariables []string
}

// ErrOtherKubeadmCommand is wrapped by the error for a command that is not a whole
// kubeadm init, join or upgrade.
var ErrOtherKubeadmCommand = kubeadm.ErrOtherSubcommand

// ParseKubeadmCommand parses words as [Options.Command] does. The error holds no secret.
func ParseKubeadmCommand(words []string) (KubeadmCommand, error) {
	command, err := kubeadm.ParseCommand(words)
	if err != nil {
		return KubeadmCommand{}, err
	}
	return KubeadmCommand{
		Action: string(command.Action), Config: command.GetValue(kubeadm.FlagConfig), ChangesNode: command.ChangesNode(),
		Text: command.String(), SecretVariables: command.ListSecretVariables(),
	}, nil
}
