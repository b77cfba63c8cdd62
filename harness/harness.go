// Package harness runs labs: real nodes on an isolated network with its own DNS
// server and registries. It knows no fault.
package harness

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nodemend/nodemend/harness/engine"
	"github.com/nodemend/nodemend/harness/internal/provider/qemu"
	"github.com/nodemend/nodemend/images"
	"github.com/nodemend/nodemend/images/build"
	"github.com/nodemend/nodemend/images/versions"
)

// emulationMultiplier is the factor for timeouts in a lab with an emulated VM.
const emulationMultiplier = 8

// Versions holds the versions of a node's components.
type Versions = versions.Combination

// SelectVersions returns the first supported combination with these versions. An
// empty argument matches any version.
func SelectVersions(kubernetes, containerd string) (Versions, error) {
	return versions.Select(kubernetes, containerd)
}

// Options configure Open.
type Options struct {
	Versions Versions
	// Layer holds Dockerfile instructions to add to the node image.
	Layer string
	// Untuned disables everything that only saves time: nodes have kubeadm's defaults,
	// unpack each image that they pull, and are not restored from a snapshot.
	Untuned bool
	// ImageCache is a repository through which machines share built images. If it is empty,
	// NODEMEND_IMAGE_CACHE applies.
	ImageCache string
	// Progress receives one line for each slow operation.
	Progress func(line string)
}

// ValidateNodeLayer returns an error if instructions are not valid as Options.Layer.
func ValidateNodeLayer(instructions string) error { return build.ValidateLayer(instructions) }

// Harness creates labs in one engine.
type Harness struct {
	Options
	engine   *engine.Engine
	cacheDir string
	// timeoutMultiplier is the value of NODEMEND_SLOWNESS.
	timeoutMultiplier float64
	emulationLockPath string
	labCount          atomic.Int64

	// Prepare sets the remaining fields.
	nodeBinary     string
	servicesImage  string
	containerImage builtImage
	// PrepareVMs sets these, perhaps while container labs run.
	vmImage builtImage
	usesKVM bool
}

// GetCacheDirectory returns the directory that holds downloads and the data of a private engine.
func GetCacheDirectory() (string, error) {
	if dir := os.Getenv("NODEMEND_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "nodemend"), err
}

// Open finds or starts an engine. The caller must Close the harness.
func Open(ctx context.Context, opts Options) (*Harness, error) {
	if err := ValidateNodeLayer(opts.Layer); err != nil {
		return nil, fmt.Errorf("invalid node layer: %w", err)
	}
	return openHarness(ctx, opts, images.Base(opts.Versions))
}

// openExisting returns engine.ErrNoEngine instead of starting an engine that has no earlier run.
func openExisting(ctx context.Context) (*Harness, error) {
	return openHarness(ctx, Options{Progress: func(string) {}}, nil)
}

func openHarness(ctx context.Context, opts Options, probeImage *build.Image) (*Harness, error) {
	h := &Harness{Options: opts, emulationLockPath: qemu.EmulationLockPath}
	var err error
	if h.timeoutMultiplier, err = readTimeoutMultiplier(); err != nil {
		return nil, err
	}
	if h.cacheDir, err = GetCacheDirectory(); err != nil {
		return nil, err
	}
	engineOptions := engine.Options{CacheDir: h.cacheDir, ProbeImage: probeImage, Progress: opts.Progress}
	if repository := cmp.Or(opts.ImageCache, os.Getenv("NODEMEND_IMAGE_CACHE")); repository != "" {
		if engineOptions.SharedCache, err = build.ParseSharedCache(repository); err != nil {
			return nil, err
		}
	}
	h.engine, err = engine.Open(ctx, engineOptions)
	if err != nil {
		return nil, err
	}
	return h, nil
}

func readTimeoutMultiplier() (float64, error) {
	text := os.Getenv("NODEMEND_SLOWNESS")
	if text == "" {
		return 1, nil
	}
	if multiplier, err := strconv.ParseFloat(text, 64); err == nil && multiplier >= 1 && multiplier <= 100 {
		return multiplier, nil
	}
	return 0, fmt.Errorf("NODEMEND_SLOWNESS is %q; it must be a number from 1 to 100", text)
}

// Close removes every lab that is not kept.
func (h *Harness) Close() error { return h.engine.Close() }

// HasCgroupV2 reports whether container nodes have cgroup v2.
func (h *Harness) HasCgroupV2() bool { return h.engine.Info.CgroupVersion == "2" }

// CPUCount returns the number of the engine's CPUs.
func (h *Harness) CPUCount() int { return h.engine.Info.NCPU }

// NodeCapacity returns how many container nodes the engine can run at once.
func (h *Harness) NodeCapacity() int { return h.engine.Limits.NodeCapacity() }

// EmulatesVMs reports whether VMs run without KVM. It is valid after PrepareVMs.
func (h *Harness) EmulatesVMs() bool { return !h.usesKVM }

func (h *Harness) isEmulated(nodeType NodeType) bool { return nodeType == VM && h.EmulatesVMs() }

func (h *Harness) scaleTimeout(timeout time.Duration, isEmulated bool) time.Duration {
	if isEmulated {
		timeout *= emulationMultiplier
	}
	return time.Duration(float64(timeout) * h.timeoutMultiplier)
}
