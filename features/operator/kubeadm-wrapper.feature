Feature: nodemend kubeadm names the cause while kubeadm waits
  Source: https://github.com/kubernetes/kubeadm/issues/377

  @label:healthy
  Scenario: a healthy init, join and upgrade print nothing of nodemend's, also through a link named kubeadm
    Given a node "cp"
    And a node "w"
    And "w" has no kubeadm config
    When "cp" runs within 4m:
      """
      set -o pipefail
      nodemend kubeadm init --config /etc/kubernetes/kubeadm-config.yaml 2>/root/stderr | tee /root/stdout
      cat /root/stderr
      [ "$(grep -c nodemend /root/stderr)" = 0 ]
      grep -A1 '^kubeadm join' /root/stdout >/root/join
      """
    And "w" has a copy of "/root/join" from "cp" at "/root/join"
    And "w" runs within 3m:
      """
      mkdir /root/bin
      ln -s "$(command -v nodemend)" /root/bin/kubeadm
      PATH=/root/bin:$PATH bash /root/join 2>/root/stderr
      nodemend kubeadm upgrade node 2>>/root/stderr
      cat /root/stderr
      [ "$(grep -c nodemend /root/stderr)" = 0 ]
      """
    Then "cp" is Ready
    And "w" is Ready

  Scenario: without a terminal the cause is named, nothing changes, and the exit status is kubeadm's
    Given a node "cp"
    And "cp" runs "nodemend undo --list >/root/runs"
    * the fault begins
    And "cp" runs "echo 'disabled_plugins = [\"cri\"]' >/etc/containerd/config.toml; systemctl restart containerd"
    When "cp" tries "yes | nodemend kubeadm init --config /etc/kubernetes/kubeadm-config.yaml || echo status $?"
    Then the output matches "(?s)^cri-plugin-disabled: .*no terminal.*error execution phase preflight.*See cri-plugin-disabled above.*^status 1$"
    And "cp" runs "grep '\"cri\"' /etc/containerd/config.toml; nodemend undo --list | cmp - /root/runs"
    When "cp" runs "nodemend kubeadm --yes init --config /etc/kubernetes/kubeadm-config.yaml" within 4m
    Then "cp" is Ready
    And nothing is wrong on "cp"

  Scenario: on a terminal, the fix is declined before the init and accepted after it has timed out
    Given a node "cp"
    And "cp" uses the image repository "mirror.lab.test"
    And "cp" has the kubeadm settings:
      """
      kind: InitConfiguration
      timeouts: {controlPlaneComponentHealthCheck: 45s}
      """
    * the fault begins
    And "cp" cannot reach "registry.k8s.io"
    When "cp" runs within 4m:
      """
      answer() { until [ "$(grep -c 'y/N' /root/terminal)" -ge "$1" ]; do sleep 0.2; done; echo "$2"; }
      touch /root/terminal
      { answer 1 n; answer 2 y; answer 3 y; } |
        script -qefc 'nodemend kubeadm init --config /etc/kubernetes/kubeadm-config.yaml' /root/terminal
      """
    Then the output matches "(?s)before kubeadm starts.*error execution phase wait-control-plane.*Run it now.*initialized successfully"
    And "cp" is Ready
    And nothing is wrong on "cp"

  Scenario: a mirror replaces the blocked default registry in a typed init
    Given a node "cp"
    And "cp" has no kubeadm config
    * the fault begins
    And "cp" cannot reach "registry.k8s.io"
    When "cp" runs "nodemend kubeadm --yes --mirror mirror.lab.test init --pod-network-cidr 10.244.0.0/16 --patches /etc/kubernetes/patches" within 4m
    Then the output matches "added --image-repository=mirror.lab.test"
    And "cp" is Ready
    And nothing is wrong on "cp"

  Scenario: a bad API server flag is named while kubeadm still waits
    Given a node "cp"
    * the fault begins
    And "cp" has the kubeadm settings:
      """
      kind: ClusterConfiguration
      apiServer:
        extraArgs: [{name: enable-admission-plugin, value: NodeRestriction}]
      """
    When "cp" tries "nodemend kubeadm init --config /etc/kubernetes/kubeadm-config.yaml 2>&1 | tee /root/output"
    Then the output matches "(?s)while kubeadm runs.*unrecognized-failure: .*unknown flag: --enable-admission-plugin" within 2m
    And "cp" runs "pidof kubeadm"
    # A kubelet that has never reached its API server does not replace the edited pod until it restarts.
    When "cp" runs "sed -i /enable-admission-plugin=/d /etc/kubernetes/manifests/kube-apiserver.yaml; systemctl restart kubelet"
    And "cp" runs "tail --pid $(pidof nodemend) -n +1 -f /root/output" within 3m
    Then "cp" is Ready
