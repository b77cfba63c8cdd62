@label:starting
Feature: A node that is starting gets no finding
  Source: https://kubernetes.io/docs/reference/setup-tools/kubeadm/implementation-details/

  While a node initializes, joins or boots, units restart, probes fail and pods
  wait for each other. A service samples diagnose through all of that. It exits
  with 2 while a component starts, and with 1 only if it reports a fault.

  Scenario: diagnose is sampled each second through init, join and reboot
    Given a node "cp"
    And a node "w"
    And "cp" has the file "/usr/local/bin/sample-diagnose":
      """
      #!/bin/sh
      while true; do
        output=$(nodemend diagnose 2>&1)
        status=$?
        printf 'status %s at %s\n%s\n' "$status" "$(date +%T)" "$output" >>/var/log/samples-$status.log
        sleep 1
      done
      """
    And "cp" has the file "/etc/systemd/system/sample-diagnose.service":
      """
      [Service]
      Environment=HOME=/root
      ExecStart=/bin/sh /usr/local/bin/sample-diagnose
      [Install]
      WantedBy=multi-user.target
      """
    And "w" has a copy of "/usr/local/bin/sample-diagnose" from "cp" at "/usr/local/bin/sample-diagnose"
    And "w" has a copy of "/etc/systemd/system/sample-diagnose.service" from "cp" at "/etc/systemd/system/sample-diagnose.service"
    When "cp" runs "systemctl enable --now sample-diagnose"
    And "cp" runs kubeadm init
    And "cp" is Ready
    And "w" runs "systemctl enable --now sample-diagnose"
    And "w" joins "cp"
    And "w" is Ready
    And "w" reboots
    And "w" is Ready
    And nothing is wrong on "w"
    # A worker whose only control plane is down does fail, so it is not sampled meanwhile.
    And "w" runs "systemctl stop sample-diagnose"
    And "cp" reboots
    And "cp" is Ready
    And nothing is wrong on "cp"
    Then "cp" runs "grep -h -A3 'still starting. ' /var/log/samples-2.log | grep starting | sort | uniq -c | grep kube-apiserver"
    And "w" runs "grep -h -A3 'still starting. ' /var/log/samples-2.log | grep starting | sort | uniq -c | grep node"
    And "cp" runs "grep -c '^status' /var/log/samples-*.log; ! grep -s -v '^Could not check' /var/log/samples-1.log"
    And "w" runs "grep -c '^status' /var/log/samples-*.log; ! grep -s -v '^Could not check' /var/log/samples-1.log"
