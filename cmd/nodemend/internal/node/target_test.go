package node

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nodemend/nodemend/fixers"
)

func TestQualifyCommands(t *testing.T) {
	image := target{nodeArgs: []string{"--root", "/my image"}}
	remoteImage := target{host: "a", nodeArgs: []string{"--root", "/i", "--ssh", "a"}}
	for _, test := range []struct {
		target            target
		message, expected string
	}{
		{target{}, "run nodemend fix.", "run nodemend fix."},
		{image, "run nodemend fix.", "run nodemend fix --root '/my image'."},
		{image, "nodemend undo 2 retries", "nodemend undo --root '/my image' 2 retries"},
		{image, "nodemend undo --root /i 2", "nodemend undo --root /i 2"},
		{image, fixers.ErrLocked.Error(), fixers.ErrLocked.Error()},
		{remoteImage, "nodemend undo --root /i 2", "nodemend undo --ssh a --root /i 2"},
	} {
		assert.Equal(t, test.expected, test.target.qualifyCommands(test.message))
	}
}

func TestQuotedFixCommandEndsWithTheKubeadmCommand(t *testing.T) {
	qualified := target{nodeArgs: []string{"--root", "/a"}, kubeadmCommand: "kubeadm init"}.
		qualifyCommands("Run `nodemend fix --mirror REPO` or `nodemend undo`.")
	assert.Equal(t, "Run `nodemend fix --root /a --mirror REPO -- kubeadm init` or `nodemend undo --root /a`.", qualified)
}
