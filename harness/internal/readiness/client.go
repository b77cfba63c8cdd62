package readiness

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/nodemend/nodemend/harness/internal/poll"
)

// DialFunc opens a TCP connection to address from inside the lab.
type DialFunc func(address string) net.Conn

// NewClient returns a client of the core API group. A request through it costs a node
// far less than starting kubectl does.
func NewClient(kubeconfig string, dial DialFunc, timeout time.Duration) (*rest.RESTClient, error) {
	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(kubeconfig))
	if err != nil {
		return nil, err
	}
	// client-go's own scheme would link the types of every API group.
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config.APIPath, config.GroupVersion = "/api", &corev1.SchemeGroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.Timeout, config.QPS, config.WarningHandler = timeout, -1, rest.NoWarnings{}
	config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	config.Dial = func(_ context.Context, _, address string) (net.Conn, error) { return dial(address), nil }
	return rest.RESTClientFor(config)
}

// sendRequest decodes the response into result, unless that is nil. A failure is an
// *AssertionError, because the API server of a broken cluster is often unavailable.
func sendRequest(ctx context.Context, request *rest.Request, result runtime.Object) error {
	// client-go would also log some errors to standard error. The zero logger discards them.
	response := request.MaxRetries(0).Do(klog.NewContext(ctx, klog.Logger{}))
	if err := response.Error(); err != nil {
		if urlErr, ok := errors.AsType[*url.Error](err); ok {
			err = fmt.Errorf("no response: %w", urlErr.Err)
		}
		return &poll.AssertionError{Expected: "the API server to serve " + request.URL().Path, Actual: err.Error()}
	}
	if result == nil {
		return nil
	}
	return response.Into(result)
}
