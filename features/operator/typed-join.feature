Feature: kubeadm join is typed, and there is no config file
  Source: https://github.com/kubernetes/kubeadm/issues/668

  A join that fails in discovery leaves no file on the node. Its flags come from
  the command after --, or from sudo's log.

  Background:
    Given a cluster with the control plane "cp"
    And a node "w"
    And "w" has no kubeadm config
    And "cp" runs "kubeadm token create --print-join-command >/root/join"
    And "w" has a copy of "/root/join" from "cp" at "/root/join"

  Scenario: sudo's log shows a join with a wrong hash, and the printed join keeps its flags
    * the fault begins
    And "w" runs "sed -i -E 's/sha256:.{8}/sha256:00000000/' /root/join"
    When "w" tries "sudo $(cat /root/join) --v=1"
    Then the output matches "none of the public keys .* are pinned"
    And the findings on "w" are "ca-hash-mismatch"
    And "w" runs:
      """
      nodemend diagnose >/root/report || true
      grep 'kubeadm join .*--v=1' /root/report
      [ "$(grep -c "$(grep -oP 'token \w{6}\.\K\w+' /root/join)" /root/report)" = 0 ]
      """
    When "w" runs the printed remedy
    Then "w" is Ready
    And nothing is wrong on "w"

  Scenario: the given join shows a firewall, and behind it an unknown token
    Given nodemend on "w" is given "-- kubeadm $(cut -d' ' -f2- /root/join)"
    And nothing is wrong on "w"
    * the fault begins
    And "w" runs "sed -i -E 's/--token \w+/--token abcdef/' /root/join"
    And "cp" runs "iptables -A INPUT -s w -p tcp --dport 6443 -j DROP"
    When "w" tries "timeout 5 $(cat /root/join) || echo timed out"
    Then the output matches "timed out"
    And the root cause on "w" is "apiserver-port-blocked"
    When "cp" runs "iptables -D INPUT -s w -p tcp --dport 6443 -j DROP"
    Then the findings on "w" are "join-token-expired"
    When "w" runs the printed remedy
    Then "w" is Ready
    And nothing is wrong on "w"
