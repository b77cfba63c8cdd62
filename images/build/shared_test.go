package build

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/moby/moby/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// mockMachine is a builder whose mock engine builds a random image, and records what it loads.
type mockMachine struct {
	*Builder
	mutex         sync.Mutex
	buildCount    int
	built, loaded bytes.Buffer
	progress      []string
}

func newMockMachine(t *testing.T, repository string) *mockMachine {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	machine := &mockMachine{}
	engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		machine.mutex.Lock()
		defer machine.mutex.Unlock()
		switch {
		case strings.HasSuffix(r.URL.Path, "/build"):
			_, _ = io.Copy(io.Discard, r.Body)
			image, err := random.Image(1024, 2)
			assert.NoError(t, err)
			assert.NoError(t, tarball.Write(name.MustParseReference("built.invalid/image:1"), image, &machine.built))
			machine.buildCount++
		case strings.HasSuffix(r.URL.Path, "/images/get"):
			_, _ = w.Write(machine.built.Bytes())
		case strings.HasSuffix(r.URL.Path, "/images/load"):
			_, _ = io.Copy(&machine.loaded, r.Body)
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(engine.Close)
	api, err := client.New(client.WithHost("tcp://"+engine.Listener.Addr().String()), client.WithAPIVersion("1.47"))
	require.NoError(t, err)
	cache, err := ParseSharedCache(repository)
	require.NoError(t, err)
	machine.Builder = &Builder{
		Client: api, Arch: "amd64", TempDir: t.TempDir(), SharedCache: cache,
		Progress: func(line string) { machine.progress = append(machine.progress, line) },
	}
	return machine
}

func (m *mockMachine) requireBuild(t *testing.T, image *Image) string {
	tag, err := m.Build(t.Context(), image)
	require.NoError(t, err)
	return tag
}

// startRegistry returns a repository in a new registry, which rejects pushes if isReadOnly is set.
func startRegistry(t *testing.T, isReadOnly bool) string {
	handler := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isReadOnly && r.Method != http.MethodGet && r.Method != http.MethodHead {
			http.Error(w, "read only", http.StatusForbidden)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String() + "/team/nodemend"
}

func newSharedImage(dockerfile string) *Image {
	image := newTestImage(dockerfile)
	image.IsShared = true
	return image
}

func readImageID(t *testing.T, archive []byte, tag *name.Tag) string {
	image, err := tarball.Image(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil }, tag)
	require.NoError(t, err)
	id, err := image.ConfigName()
	require.NoError(t, err)
	return id.String()
}

func TestSecondMachineLoadsWhatTheFirstBuilt(t *testing.T) {
	repository := startRegistry(t, false)
	first, second := newMockMachine(t, repository), newMockMachine(t, repository)
	first.requireBuild(t, newSharedImage("RUN a"))
	tag, err := name.NewTag(second.requireBuild(t, newSharedImage("RUN a")))
	require.NoError(t, err)
	assert.Equal(t, 1, first.buildCount)
	assert.Zero(t, second.buildCount)
	assert.Equal(t, readImageID(t, first.built.Bytes(), nil), readImageID(t, second.loaded.Bytes(), &tag))

	second.requireBuild(t, newSharedImage("RUN b"))
	assert.Equal(t, 1, second.buildCount, "another recipe has another tag")
}

func TestImageThatIsNotSharedStaysLocal(t *testing.T) {
	repository := startRegistry(t, false)
	newMockMachine(t, repository).requireBuild(t, newTestImage("RUN a"))
	second := newMockMachine(t, repository)
	second.requireBuild(t, newSharedImage("RUN a"))
	assert.Equal(t, 1, second.buildCount)
}

func TestReadOnlyCacheDoesNotFailTheBuild(t *testing.T) {
	machine := newMockMachine(t, startRegistry(t, true))
	machine.requireBuild(t, newSharedImage("RUN a"))
	assert.Equal(t, 1, machine.buildCount)
	assert.Contains(t, strings.Join(machine.progress, "\n"), "cannot push ")
	assert.NotContains(t, strings.Join(machine.progress, "\n"), "cannot pull ")
}

func TestParseSharedCacheRejectsAmbiguousNames(t *testing.T) {
	for _, repository := range []string{"nodemend", "team/nodemend", "registry.test/nodemend:1",
		"user:s3cret@registry.test/nodemend"} {
		_, err := ParseSharedCache(repository)
		require.Error(t, err, repository)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}
