Feature: A component fails for a cause that no fault describes
  Source: https://kubernetes.io/docs/setup/production-environment/tools/kubeadm/troubleshooting-kubeadm/

  diagnose says which component fails, quotes its own error, and names the setting,
  file, process or rule behind it. fix changes nothing.

  Background:
    Given a cluster with the control plane "cp"

  Scenario: a flag of the API server is misspelled
    * the fault begins
    And "cp" runs "sed -i 's/--allow-privileged=/--allow-priviledged=/' /etc/kubernetes/manifests/kube-apiserver.yaml"
    Then "tail -v -n 1 /var/log/pods/*/kube-apiserver/*.log" on "cp" comes to print "unknown flag: --allow-priviledged"
    And explain on "cp" names "unrecognized-failure"
    And the findings on "cp" are "unrecognized-failure" within 60s
    And the "kube-apiserver" component of "cp" is "failing"
    And the "etcd" component of "cp" is "healthy"
    And the "node" component of "cp" is "blocked"
    And the first finding on "cp" matches "kube-apiserver.yaml:\d+: --allow-priviledged=true"
    And "cp" runs "nodemend fix --yes | grep -x 'Nothing was changed.'"
    When "cp" runs "sed -i 's/--allow-priviledged=/--allow-privileged=/' /etc/kubernetes/manifests/kube-apiserver.yaml"
    And "cp" runs "systemctl restart kubelet"
    Then "cp" is Ready
    And nothing is wrong on "cp"

  Scenario: another program takes the scheduler's port
    * the fault begins
    And "cp" runs:
      """
      systemd-run --unit=exporter --property=Restart=always --property=RestartSec=100ms --property=StartLimitIntervalSec=0 \
        socat TCP-LISTEN:10259,bind=127.0.0.1,reuseaddr,fork /dev/null
      systemctl stop kubelet
      crictl stop "$(crictl ps --quiet --name kube-scheduler)"
      until ss -ltnp | grep -q socat; do sleep 0.1; done
      systemctl start kubelet
      """
    Then "cat /var/log/pods/*/kube-scheduler/*.log | grep 'in use'" on "cp" comes to print "10259: bind: address already in use"
    And explain on "cp" names "unrecognized-failure"
    And the findings on "cp" are "unrecognized-failure" within 60s
    And the "kube-scheduler" component of "cp" is "failing"
    And the first finding on "cp" matches "port 10259 is in use by socat \(process \d+ of exporter.service\)"
    When "cp" runs "systemctl stop exporter; systemctl restart kubelet"
    Then "cp" is Ready
    And nothing is wrong on "cp"

  Scenario: the kubelet's checkpoint is damaged
    * the fault begins
    And "cp" runs "echo '{' >/var/lib/kubelet/cpu_manager_state; systemctl restart kubelet"
    Then "journalctl -u kubelet --no-pager | grep checkpoint" on "cp" comes to print "could not restore state from checkpoint"
    And explain on "cp" names "unrecognized-failure"
    And the findings on "cp" are "unrecognized-failure" within 60s
    And the "kubelet" component of "cp" is "failing"
    And the first finding on "cp" matches "/var/lib/kubelet/cpu_manager_state"
    When "cp" runs "rm /var/lib/kubelet/cpu_manager_state; systemctl restart kubelet"
    Then "cp" is Ready
    And nothing is wrong on "cp"
