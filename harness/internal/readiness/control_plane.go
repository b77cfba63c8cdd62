package readiness

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemend/nodemend/harness/internal/poll"
)

// A static pod whose manifest is invalid has no mirror pod, and a process with a wrong
// kubeconfig keeps running. So the controller manager and the scheduler are given work.

func isControlPlane(node corev1.Node) bool {
	_, hasLabel := node.Labels["node-role.kubernetes.io/control-plane"]
	return hasLabel
}

// probeControllerManager waits until a new ReplicationController, which has no replicas, gets a status.
func (c Checker) probeControllerManager(ctx context.Context) error {
	const resource = "replicationcontrollers"
	controller := &corev1.ReplicationController{
		ObjectMeta: metav1.ObjectMeta{GenerateName: probeNamePrefix},
		Spec: corev1.ReplicationControllerSpec{Replicas: new(int32(0)), Template: &corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "ready-probe"}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{newContainer("unused", "true")}},
		}},
	}
	var created corev1.ReplicationController
	if err := c.createObject(ctx, resource, controller, &created); err != nil {
		return err
	}
	defer c.deleteObject(ctx, resource, created.Name)
	return poll.Until(ctx, c.Scale, func(ctx context.Context) error {
		var current corev1.ReplicationController
		request := c.Client.Get().Namespace(metav1.NamespaceDefault).Resource(resource).Name(created.Name)
		if err := sendRequest(ctx, request, &current); err != nil || current.Status.ObservedGeneration > 0 {
			return err
		}
		return &poll.AssertionError{
			Expected: "the controller manager to reconcile a new ReplicationController", Actual: "it has no status",
		}
	})
}

// requireScheduling replaces spec.NodeName with an affinity, so that only a scheduler can bind the pod.
func requireScheduling(spec *corev1.PodSpec) {
	term := corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{
		{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{spec.NodeName}},
	}}
	spec.NodeName, spec.Affinity = "", &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{term},
		},
	}}
}
