package filelisting

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestQuickListingFindsChangedAndLostFiles(t *testing.T) {
	directory := t.TempDir()
	listAfter := func(script string) Listing {
		command := exec.CommandContext(t.Context(), "bash", "-ec", script+"\n"+QuickScript)
		command.Dir = directory
		output, err := command.Output()
		require.NoError(t, err)
		listing, err := Parse(string(output))
		require.NoError(t, err)
		return listing
	}
	before := listAfter(`mkdir etc usr tmp; touch etc/empty
for name in etc/{lost,moved,written,edited} usr/{lost,moved} tmp/a; do echo $name >$name; done
touch -d 2020-01-01 usr/lost`)
	assert.Empty(t, Compare(before, listAfter("touch etc/edited"), nil))
	assert.Len(t, Compare(before, listAfter("echo etc/EDITED >etc/edited"), nil), 1)

	after := listAfter(`rm etc/{lost,empty} usr/lost tmp/a; mv etc/moved etc/new; mv usr/moved usr/new
echo more >>etc/written; mv etc/written etc/written.set-aside`)
	assert.Equal(t, []string{"/etc/lost", "/usr/lost"}, ListLost(before, after))
}
