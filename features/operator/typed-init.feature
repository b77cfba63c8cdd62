Feature: kubeadm init is typed with flags, and there is no config file
  Source: https://github.com/kubernetes/kubeadm/issues/2851

  nodemend gets the flags after --, or reads them from the running kubeadm, from
  sudo's log or from the pulls in the runtime's journal. --patches only saves time.

  Background:
    Given a node "cp"
    And "cp" has no kubeadm config

  @core
  Scenario: a typed mirror does not help containerd's pause image
    * the fault begins
    And "cp" cannot reach "registry.k8s.io"
    When "cp" tries kubeadm init with "--image-repository mirror.lab.test --pod-network-cidr 10.244.0.0/16 --patches /etc/kubernetes/patches"
    Then the "kubelet" log of "cp" matches "RunPodSandbox.*failed to pull image \S+/pause:"
    And the root cause on "cp" is "sandbox-image-unreachable"
    When "cp" is fixed
    And "cp" finishes kubeadm init
    Then "cp" is Ready
    And nothing is wrong on "cp"

  Scenario: CRI is disabled, and the blocked default registry is not blamed
    Given "cp" cannot reach "registry.k8s.io"
    And nodemend on "cp" is given "-- kubeadm init --image-repository mirror.lab.test --pod-network-cidr 10.244.0.0/16 --patches /etc/kubernetes/patches"
    * the fault begins
    And "cp" runs "echo 'disabled_plugins = [\"cri\"]' >/etc/containerd/config.toml; systemctl restart containerd"
    When "cp" tries kubeadm init with "--image-repository mirror.lab.test --pod-network-cidr 10.244.0.0/16 --patches /etc/kubernetes/patches"
    Then the output matches "unknown service runtime\.v1"
    And the root cause on "cp" is "cri-plugin-disabled"
    When "cp" is fixed
    And "cp" runs "kubeadm init --image-repository mirror.lab.test --pod-network-cidr 10.244.0.0/16 --patches /etc/kubernetes/patches" within 3m
    Then "cp" is Ready
    And nothing is wrong on "cp"

  @containerd<2.0
  Scenario: a kubelet flag selects cgroupfs, and the init is finished with its typed flags
    Given nodemend on "cp" is given "-- kubeadm init --pod-network-cidr 10.244.0.0/16 --patches /etc/kubernetes/patches --upload-certs --token-ttl 0"
    * the fault begins
    And "cp" runs "sed -i 's/$/ --cgroup-driver=cgroupfs/' /etc/default/kubelet"
    When "cp" tries kubeadm init with "--pod-network-cidr 10.244.0.0/16 --patches /etc/kubernetes/patches --upload-certs --token-ttl 0"
    Then the "kubelet" log of "cp" matches "expected cgroupsPath to be of format"
    And the root cause on "cp" is "cgroup-driver-mismatch"
    When "cp" runs "kill $(pidof kubeadm)"
    And "cp" is fixed
    And "cp" finishes kubeadm init
    Then "cp" is Ready
    And "kubeadm token list" on "cp" comes to print "<forever>"
    And "cp" runs "kubectl -n kube-system get secret kubeadm-certs"
    And nothing is wrong on "cp"

  Scenario: the host name has capitals
    * the fault begins
    And "cp" runs "hostnamectl set-hostname CP; sed -i 's/\bcp$/CP/' /etc/hosts"
    When "cp" runs "kubeadm init --pod-network-cidr 10.244.0.0/16 --patches /etc/kubernetes/patches" within 3m
    And "cp" tries "kubectl taint nodes $(hostname) node-role.kubernetes.io/control-plane:NoSchedule-"
    Then the output matches "nodes \"CP\" not found"
    And the root cause on "cp" is "uppercase-hostname"
    When "cp" is fixed
    And "cp" runs "kubectl taint nodes $(hostname) node-role.kubernetes.io/control-plane:NoSchedule-"
    Then "cp" is Ready
    And nothing is wrong on "cp"

  Scenario: the runtime's journal shows a mistyped mirror, and the command is corrected
    Given "cp" runs "nodemend diagnose | grep 'Assumed: No kubeadm command'"
    * the fault begins
    And "cp" runs "echo mirror.lab.tset >/root/repository"
    When "cp" tries "kubeadm init --image-repository $(cat /root/repository || echo mirror.lab.test) --pod-network-cidr 10.244.0.0/16 --patches /etc/kubernetes/patches"
    Then the output matches "ERROR ImagePull"
    And the findings on "cp" are "image-registry-unreachable"
    And the first finding on "cp" matches "mirror.lab.tset, from the last pull in the journal"
    When nodemend on "cp" is given "--mirror mirror.lab.test -- kubeadm init --image-repository mirror.lab.tset --pod-network-cidr 10.244.0.0/16 --patches /etc/kubernetes/patches"
    And "cp" runs the printed remedy
    Then "cp" is Ready

  Scenario: sudo's log has the mirror of an init that was interrupted and reset
    * the fault begins
    And "cp" cannot reach "registry.k8s.io"
    When "cp" tries "sudo kubeadm init --image-repository mirror.lab.test --pod-network-cidr 10.244.0.0/16 --patches /etc/kubernetes/patches"
    Then the "kubelet" log of "cp" matches "RunPodSandbox.*failed to pull image \S+/pause:"
    And "cp" runs "kill $(pidof kubeadm); sudo kubeadm reset -f" within 2m
    And the findings on "cp" are "sandbox-image-unreachable"
    When "cp" is fixed
    And "cp" runs "kubeadm init --image-repository mirror.lab.test --pod-network-cidr 10.244.0.0/16 --patches /etc/kubernetes/patches" within 3m
    Then "cp" is Ready
    And nothing is wrong on "cp"
