package diagnose

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/nodemend/nodemend/fixers/internal/config/kubeadm"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/node"
)

// maxInputSize limits the size of a config or manifest file.
const maxInputSize = 32 << 20

// readIntent sets the kubeadm command and the config file of inputs from options.
func readIntent(h host.Host, options Options, inputs *node.Inputs) (err error) {
	configPath := options.Config
	if len(options.Command) > 0 {
		if inputs.Command, err = kubeadm.ParseCommand(options.Command); err != nil {
			return err
		}
		// In an image, a relative path is not relative to the caller's working directory.
		if directory, err := os.Getwd(); err == nil && h.ImageDirectory == "" {
			inputs.Command.ResolvePaths(directory)
		}
		commandPath := inputs.Command.GetValue(kubeadm.FlagConfig)
		if commandPath != "" && configPath != "" {
			return errors.New("--config is given both to nodemend and in the kubeadm command: remove one")
		}
		configPath = cmp.Or(configPath, commandPath)
	}
	if configPath == "" {
		return nil
	}
	if inputs.ConfigFile, err = openInput(h, configPath); err != nil {
		return err
	}
	if _, err := kubeadm.Parse(inputs.ConfigFile.Path, inputs.ConfigFile.Data); err != nil {
		return err
	}
	if inputs.Command != nil && options.Config != "" {
		inputs.Command = inputs.Command.WithFlag(kubeadm.FlagConfig, inputs.ConfigFile.Path)
		return inputs.Command.Validate()
	}
	return nil
}

// openInput finds a file. For an image, that is the path inside the image if
// there is such a file, and otherwise the path as the caller sees it.
func openInput(h host.Host, name string) (node.InputFile, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return node.InputFile{}, err
	}
	input := node.InputFile{Path: absolute}
	if inside, err := filepath.Rel(cmp.Or(h.ImageDirectory, "/"), absolute); err == nil && filepath.IsLocal(inside) {
		input.Path, input.IsOnNode = path.Join("/", inside), true
	} else {
		_, err := h.Files.Stat(name)
		input.IsOnNode = filepath.IsAbs(name) && !node.IsAbsent(err)
	}

	var file fs.File
	if input.IsOnNode {
		file, err = h.Files.Open(input.Path)
	} else {
		file, err = os.Open(name)
	}
	if err != nil {
		return node.InputFile{}, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		input.IsOnNode = false
	}
	if input.Data, err = io.ReadAll(io.LimitReader(file, maxInputSize+1)); len(input.Data) > maxInputSize {
		return node.InputFile{}, fmt.Errorf("%s is larger than %d MiB", name, maxInputSize>>20)
	}
	return input, err
}
